"""A table's numbers, from stored scores."""

import csv
import io
import json
import statistics
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from weakloc.atomic import write_text
from weakloc.metrics import summary
from weakloc.metrics.names import ERROR, PER_CLASS
from weakloc.metrics.protocols import THRESHOLDS
from weakloc.metrics.scores import Scores, mean_with_interval, over_seeds
from weakloc.plan import layout
from weakloc.plan.jobs import Comparison, HiddenCell, TableJob, TableRow
from weakloc.plan.table_schema import Published
from weakloc.report import claims, formats
from weakloc.report.number import ON_SCORED_SPLIT, Number

CURVE_STEP = 10  # every tenth threshold is plenty for `dvc plots`


def build(job: TableJob) -> None:
    numbers: list[Number] = []
    runs: dict[str, Any] = {}
    curves, metrics, loaded = {}, {}, {}
    for row in job.rows:
        seeds = [Scores.load(path) for path in row.scores]
        loaded[row.key] = [replace(scores, outcomes={}) for scores in seeds]
        numbers += (measured := list(_measured(job, row, seeds)))
        numbers += [_from_server(job, cell, row, seeds[0]) for cell in job.hidden if cell.row == row.key]
        metrics[row.key] = {number.metric: round(number.value or 0, 4) for number in measured}
        runs |= {scores.header["run"]["name"]: scores.header["run"] for scores in seeds}
        if "levels_passed" in seeds[0].outcomes:
            curves[row.key] = np.mean([scores.box_accuracy() for scores in seeds], 0)
    numbers += _quoted(job, numbers)
    published = {_key(number): number for number in job.published}
    for number in numbers:
        if match := published.get(_key(number)):
            number.published, number.source = match.value, match.source
    grid = formats.arranged(job, numbers)
    verdicts = [verdict for comparison in job.comparisons if (verdict := _verdict(job, comparison, loaded))]
    folder = job.output.parent
    layout.clear_stamps(folder)
    write_text(folder / "table.csv", formats.as_csv(numbers))
    write_text(folder / "table.md", formats.as_markdown(job, numbers))
    write_text(folder / "table.tex", formats.as_latex(job, numbers))
    write_text(folder / "runs.json", json.dumps(runs, indent=1))
    write_text(folder / "summary.json", json.dumps(asdict(grid) | {"verdicts": verdicts}, indent=1))
    write_text(job.metrics_file, json.dumps(metrics, indent=1))
    write_text(job.curves_file, _curves_csv(curves))
    layout.put_stamp(job.output)


def _measured(job: TableJob, row: TableRow, seeds: list[Scores]) -> Iterator[Number]:
    runs = [scores.header["run"] for scores in seeds]
    for metric in _with_classes(job.metrics, seeds[0]):
        if not (estimates := over_seeds(seeds, metric)):
            continue
        values = [estimate.value for estimate in estimates]
        mean, low, high = mean_with_interval(estimates)
        yield Number(
            method=row.method,
            variant=row.variant,
            backbone=row.backbone,
            dataset=row.dataset,
            split=row.images.split,
            metric=metric,
            protocol=row.scoring.label,
            value=mean,
            low=low,
            high=high,
            n=seeds[0].count(metric),
            supervision=row.supervision,
            run=" ".join(run["name"] for run in runs),
            train_seconds=statistics.fmean(run["train_seconds"] for run in runs),
            pretraining=row.pretraining,
            scale=job.scale,
            data=row.data,
            data_id=row.images.identity,
            seeds=len(seeds),
            spread=statistics.stdev(values) if len(values) > 1 else None,
            constant_maps=sum(int(np.sum(scores.outcomes.get("constant", 0))) for scores in seeds),
            non_finite_maps=sum(int(scores.outcomes["non_finite"].sum()) for scores in seeds),
            **_threshold(metric, seeds),
        )


def _from_server(job: TableJob, cell: HiddenCell, row: TableRow, first_seed: Scores) -> Number:
    return Number(
        **row.model_dump(include={"method", "variant", "backbone", "supervision", "pretraining"}),
        **cell.model_dump(exclude={"row", "archive"}),
        protocol=row.scoring.label,
        run=first_seed.header["run"]["name"],
        scale=job.scale,
        archive=cell.archive.as_posix(),
    )


def _verdict(job: TableJob, comparison: Comparison, loaded: dict[str, list[Scores]]) -> dict[str, Any] | None:
    """None where the data does not allow the metric."""
    better, worse = (over_seeds(loaded[key], comparison.metric) for key in (comparison.better, comparison.worse))
    if not better or not worse:
        return None
    verdict = claims.judge(better, worse, comparison.metric.endswith(ERROR) or comparison.metric.startswith("miss_"))
    data = next(row.data for row in job.rows if row.key == comparison.better)
    return comparison.model_dump() | {"metric": formats.heading(comparison.metric), "data": data} | asdict(verdict)


def _with_classes(metrics: list[str], scores: Scores) -> list[str]:
    return [
        name
        for metric in metrics
        for name in (*(name for name in scores.by_class if name.startswith(metric + PER_CLASS)), metric)
    ]


def _threshold(metric: str, seeds: list[Scores]) -> dict[str, Any]:
    if metric == "max_box_acc":
        best = [summary.best_threshold(scores.box_accuracy()) for scores in seeds]
        return {"threshold": statistics.fmean(best), "threshold_from": ON_SCORED_SPLIT}
    if metric == "max_box_acc_v2":  # it has one for each IoU level
        return {"threshold_from": ON_SCORED_SPLIT}
    of_one_box = metric.removesuffix(ERROR).endswith("_loc") or metric.startswith(("miss_", "corloc", "det_ap"))
    if of_one_box and seeds[0].header["threshold"] is not None:
        used = statistics.fmean(scores.header["threshold"] for scores in seeds)
        return {"threshold": used, "threshold_from": seeds[0].header["threshold_from"]}
    return {}


def _quoted(job: TableJob, measured: list[Number]) -> list[Number]:
    """The published numbers that no run of ours stands beside."""
    ours, places = {_key(number) for number in measured}, {number.dataset: number for number in measured}
    return [
        Number(
            **number.model_dump(exclude={"table"}),
            split=places[number.dataset].split,
            data=places[number.dataset].data,
            published=number.value,
            origin="quoted",
            scale=job.scale,
        )
        for number in job.published
        if _key(number) not in ours and number.metric in job.metrics and number.dataset in places
    ]


def _curves_csv(curves: dict[str, np.ndarray]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row", "threshold", "box_accuracy"])
    for key, curve in curves.items():
        points = zip(THRESHOLDS[::CURVE_STEP], curve[::CURVE_STEP], strict=True)
        writer.writerows((key, f"{threshold:.3f}", f"{value:.2f}") for threshold, value in points)
    return text.getvalue()


def _key(number: Number | Published) -> tuple[str, ...]:
    architecture = number.backbone.partition(".")[0]
    return number.method, number.variant, architecture, number.dataset, number.metric, number.protocol
