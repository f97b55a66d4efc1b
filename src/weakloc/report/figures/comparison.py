"""Metrics with their 95% intervals, by variant or against a swept setting. A panel for each dataset and metric."""

import re
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import Field

from weakloc.errors import WeaklocError
from weakloc.metrics.scores import Scores, mean_with_interval, over_seeds
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.plan.table_schema import Metric
from weakloc.report import style
from weakloc.report.formats import heading

NUMBER = re.compile(r"-?\d*\.?\d+(?:e-?\d+)?")


class Options(Strict):
    metrics: list[Metric] = Field(min_length=1)
    # The label of a numeric axis. A row's place on it is the last number in its variant, as in `u = 0.6`. Rows that
    # are otherwise named alike are joined by a line, and a row with no number is a level across the panel.
    sweep: str | None = None


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups = style.by_dataset(rows)
    height = 2.6 if options.sweep else 0.9 + 0.32 * max(map(len, groups.values()))
    figure = Figure(figsize=(1.4 + 2.2 * len(options.metrics), height * len(groups) + 0.3))
    grid = figure.subplots(len(groups), len(options.metrics), squeeze=False, sharey=False if options.sweep else "row")
    for line, (data, group) in zip(grid, groups.items(), strict=True):
        seeds = [[Scores.load(path) for path in row.scores] for row in group]
        for axes, metric in zip(line, options.metrics, strict=True):
            points = np.array([_point(scores, metric) for scores in seeds])
            if np.isnan(points).all():
                raise WeaklocError(f"none of the figure's rows has {metric} on {data}")
            label = f"{heading(metric)} (%)"
            if options.sweep:
                _sweep(axes, group, points)
                axes.set(xlabel=options.sweep, ylabel=label)
            else:
                _variants(axes, group, points)
                axes.set(xlabel=label)
        line[0].set_title(data if len(groups) > 1 else "", loc="left")
        if options.sweep and len(line[-1].get_legend_handles_labels()[1]) > 1:
            line[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    figure.supxlabel("Bars are 95% bootstrap intervals over images", fontsize=7)
    return figure


def _point(seeds: list[Scores], metric: str) -> tuple[float, float, float]:
    """The mean over seeds and its interval, as in a table; NaN where the row has no such metric."""
    return mean_with_interval(estimates) if (estimates := over_seeds(seeds, metric)) else (np.nan, np.nan, np.nan)


def _variants(axes: Axes, rows: list[TableRow], points: np.ndarray) -> None:
    places = np.arange(len(rows))
    axes.hlines(places, points[:, 1], points[:, 2], style.COLOURS[0], linewidth=1.2)
    axes.plot(points[:, 0], places, "o", color=style.COLOURS[0], markersize=4)
    for place, value in zip(places, points[:, 0], strict=True):
        axes.annotate(f"{value:.1f}", (value, place), (0, 4), textcoords="offset points", ha="center", fontsize=6)
    axes.set_yticks(places, [textwrap.fill(name, 30) for name in _names(rows)])
    axes.set_ylim(len(rows) - 0.5, -0.7)


def _sweep(axes: Axes, rows: list[TableRow], points: np.ndarray) -> None:
    series: dict[str, list[tuple[float, ...]]] = {}
    levels = {}
    for row, point in zip(rows, points, strict=True):
        if numbers := list(NUMBER.finditer(row.variant)):
            start, end = numbers[-1].span()
            variant = (row.variant[:start].rstrip(" =") + row.variant[end:]).strip()
            name = style.row_name(row.model_copy(update={"variant": variant}))
            series.setdefault(name, []).append((float(numbers[-1].group()), *point))
        else:
            levels[style.row_name(row)] = point
    if not series:
        raise WeaklocError("a sweep needs rows whose `variant` holds the setting's value, such as `u = 0.6`")
    for name, found in series.items():
        x, value, low, high = np.array(sorted(found)).T
        (line,) = axes.plot(x, value, marker="o", markersize=4, linewidth=1.2, label=name)
        axes.vlines(x, low, high, line.get_color(), linewidth=1)
    axes.set_xticks(sorted({point[0] for found in series.values() for point in found}))
    for index, (name, (value, low, high)) in enumerate(levels.items(), len(series)):
        colour = style.COLOURS[index % len(style.COLOURS)]
        axes.axhline(value, color=colour, linestyle="--", linewidth=1, label=name)
        axes.axhspan(low, high, color=colour, alpha=0.12, linewidth=0)


def _names(rows: list[TableRow]) -> list[str]:
    """The variant alone, where all rows share their method and backbone."""
    alike = len({(row.method, row.backbone) for row in rows}) == 1
    return [row.variant if alike and row.variant else style.row_name(row) for row in rows]
