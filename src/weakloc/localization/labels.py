"""Scores a classifier's stored class scores, with or without boxes. Needs no model, and no torch."""

from collections.abc import Iterator

import cv2
import numpy as np

from weakloc.data.packed import Pack
from weakloc.errors import WeaklocError
from weakloc.localization.maps import opened
from weakloc.metrics import ranking, summary
from weakloc.metrics.scores import Scores
from weakloc.metrics.summary import Statistic
from weakloc.plan.jobs import LabelScoreJob


def score(job: LabelScoreJob) -> None:
    maps, pack, rows = opened(job.maps)
    if maps.logits is None:
        raise WeaklocError(f"{maps.header['run']['name']} does not classify, so the protocol `labels` cannot score it")
    outcomes = {"row": rows, "non_finite": ~np.isfinite(maps.logits).all(1)}
    labels = pack.sole_labels(rows)
    statistics = {"cls_ap": average_precision(maps.logits, pack, rows, job.scoring.devkit)}
    if (labels >= 0).all():
        outcomes["rank"] = np.array([maps.rank(position, label) for position, label in enumerate(labels)])
        if pack.has_boxes(rows).all():
            inside = [_in_box(maps.of(at, labels[at]), pack, row, labels[at]) for at, row in enumerate(rows)]
            statistics["in_box"] = summary.ratio(np.array(inside), np.ones(len(rows)))
    if job.scoring.of_class:
        statistics |= dict(_one_class(maps.logits, pack, rows, job.scoring.of_class))
    scores = Scores.of(outcomes, maps.header | {"scoring": job.scoring.model_dump()}).also(statistics, len(rows))
    scores.announce(job.output)


def average_precision(logits: np.ndarray, pack: Pack, rows: np.ndarray, devkit: int) -> Statistic:
    present, unsure = pack.presence(rows), pack.uncertainty(rows)
    rankings = [ranking.ranked_images(*columns) for columns in zip(logits.T, present.T, unsure.T, strict=True)]
    return ranking.mean_average_precision(rankings, devkit)


def _one_class(logits: np.ndarray, pack: Pack, rows: np.ndarray, name: str) -> Iterator[tuple[str, Statistic]]:
    """The answer is yes where the sigmoid passes 0.5."""
    label = pack.label_of(name, "class in `of_class`")
    present, sure = pack.presence(rows)[:, label], ~pack.uncertainty(rows)[:, label]
    kinds = np.stack([present & sure, ~present & sure], 1)
    right = kinds & np.stack([logits[:, label] > 0, logits[:, label] <= 0], 1)
    for column, metric in enumerate(("found", "rejected")):
        if kinds[:, column].any():
            yield metric, summary.ratio(right[:, column], kinds[:, column])
    if kinds.any(0).all():
        yield "balanced", summary.ratio(right, kinds)
        yield "auroc", ranking.area_under_roc(logits[:, label], kinds[:, 0], kinds[:, 1])


def _in_box(scores: np.ndarray, pack: Pack, row: int, label: int) -> float:
    """The share of the map's positive mass that lies in the true boxes."""
    mass = cv2.resize(np.nan_to_num(scores, posinf=0).clip(0), pack.size(row))
    return float(mass[pack.box_mask(row, label)].sum() / max(mass.sum(), 1e-30))
