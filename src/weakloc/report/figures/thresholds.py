"""Box accuracy against the threshold, a panel for each dataset and metric. A dot marks the threshold of the table."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import Field

from weakloc.errors import WeaklocError
from weakloc.metrics.names import HEADINGS
from weakloc.metrics.protocols import THRESHOLDS
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style

BEST_CLASSES = {"top1_loc": 1, "top5_loc": 5}


class Options(Strict):
    metrics: list[Literal["gt_known_loc", "top1_loc", "top5_loc"]] = Field(default=["gt_known_loc"], min_length=1)


def draw(rows: list[TableRow], options: Options) -> Figure:
    loaded = {
        data: [(row, [Scores.load(path) for path in row.scores]) for row in group]
        for data, group in style.by_dataset(rows).items()
    }
    boxed = {data: runs for data, runs in loaded.items() if "levels_passed" in runs[0][1][0].outcomes}
    if not boxed:
        raise WeaklocError("a figure of thresholds needs a dataset with boxes")
    figure = Figure(figsize=(3.3 + 3.2 * len(options.metrics), 3.2 * len(boxed)))
    grid = figure.subplots(len(boxed), len(options.metrics), squeeze=False)
    for line, (data, runs) in zip(grid, boxed.items(), strict=True):
        for axes, metric in zip(line, options.metrics, strict=True):
            _panel(axes, runs, metric)
        line[0].set_title(data if len(boxed) > 1 else "")
        line[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    return figure


def _panel(axes: Axes, runs: list[tuple[TableRow, list[Scores]]], metric: str) -> None:
    for row, seeds in runs:
        curve = np.mean([_curve(scores, metric) for scores in seeds], 0)
        (line,) = axes.plot(THRESHOLDS, curve, linewidth=1.2, label=style.row_name(row))
        used = np.mean([scores.header["threshold"] for scores in seeds])
        axes.scatter(used, np.interp(used, THRESHOLDS, curve), 16, color=line.get_color(), zorder=3)
    axes.scatter([], [], 16, "grey", label="threshold used")
    axes.set(xlabel="Threshold", ylabel=f"{HEADINGS[metric]}, IoU ≥ 0.5 (%)", xlim=(0, 1), ylim=(0, 100))


def _curve(scores: Scores, metric: str) -> np.ndarray:
    """All NaN where the metric needs a class and the method predicts none."""
    if metric not in BEST_CLASSES:
        return scores.box_accuracy()
    if "rank" not in scores.outcomes:
        return np.full(len(THRESHOLDS), np.nan)
    passed = scores.outcomes["levels_passed"] * (scores.outcomes["rank"] < BEST_CLASSES[metric])[:, None, None]
    return Scores(scores.outcomes | {"levels_passed": passed}, {}, scores.header).box_accuracy()
