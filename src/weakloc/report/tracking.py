"""A table's numbers and threshold curves, in the forms that `dvc metrics` and `dvc plots` read."""

import csv
import io
import json

import numpy as np

from weakloc.metrics.protocols import THRESHOLDS
from weakloc.report.number import Number

CURVE_STEP = 10  # every tenth threshold is plenty for a plot


def row_key(*labels: str) -> str:
    return "/".join(filter(None, labels))


def metrics_json(numbers: list[Number]) -> str:
    metrics: dict[str, dict[str, float]] = {}
    for number in (number for number in numbers if number.origin == "ours"):
        key = row_key(number.method, number.variant, number.backbone, number.dataset, number.protocol)
        metrics.setdefault(key, {})[number.metric] = round(number.value, 4)
    return json.dumps(metrics, indent=1)


def curves_csv(curves: dict[str, np.ndarray]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["row", "threshold", "box_accuracy"])
    for key, curve in curves.items():
        points = zip(THRESHOLDS[::CURVE_STEP], curve[::CURVE_STEP], strict=True)
        writer.writerows((key, f"{threshold:.3f}", f"{value:.2f}") for threshold, value in points)
    return text.getvalue()
