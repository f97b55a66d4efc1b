"""Scores stored maps against a pack's annotations. Needs no model, and no torch."""

from dataclasses import replace

import numpy as np

from weakloc import storage
from weakloc.data.packed import Pack
from weakloc.errors import raise_all
from weakloc.localization import labels
from weakloc.localization.detections import Detections
from weakloc.localization.maps import Maps, opened
from weakloc.metrics import summary
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import protocol_named
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import ScoreJob


def score(job: ScoreJob) -> None:
    scorer = Scorer(protocol_named(job.scoring.protocol), job.scoring.frame, job.scoring.threshold)
    choice: storage.Header = {"threshold_from": "fixed"}
    if job.held_out_maps:
        held_out, header = _outcomes(*opened(job.held_out_maps), scorer)
        choice = {"threshold_from": "", "held_out": {k: e.value for k, e in summary.estimates(held_out).items()}}
        if "levels_passed" in held_out:
            threshold = summary.best_threshold(summary.curves(held_out)[summary.LARGEST, summary.HALF])
            scorer = replace(scorer, threshold=threshold)
            choice["threshold_from"] = f"{len(held_out['row'])} {header['images']['split']} images"
    maps, pack, rows = opened(job.maps)
    outcomes, header = _outcomes(maps, pack, rows, scorer)
    header |= choice | {"scoring": job.scoring.model_dump(), "threshold": scorer.threshold}
    per_class = job.scoring.per_class and "iou" in outcomes
    scores = Scores.of(outcomes, header, pack.classes if per_class else [])
    if per_class and maps.logits is not None and scorer.threshold is not None:
        precisions = {
            "cls_ap": labels.average_precision(maps.logits, pack, rows, job.scoring.devkit),
            "det_ap": Detections.of(maps, pack, scorer.threshold).average_precision(pack, rows, job.scoring.devkit),
        }
        scores = scores.also(precisions, len(rows))
    scores.announce(job.output)


def _outcomes(maps: Maps, pack: Pack, rows: np.ndarray, scorer: Scorer) -> tuple[storage.Arrays, storage.Header]:
    """One outcome for each class of each image."""
    pairs = np.argwhere(pack.presence(rows))
    with_boxes, with_masks = pack.has_boxes(rows).any(), pack.has_mask(rows).all()
    if with_boxes:
        check_boxes(pack, rows[pairs[:, 0]], pairs[:, 1])

    def load(pair: list[int]) -> Sample:
        position, label = pair
        row = rows[position]
        size = pack.size(row)
        corners = scorer.protocol.listed_corners(pack.boxes(row, label), size, pack.far_corner) if with_boxes else None
        mask = pack.object_mask(row, label) if with_masks else None
        return Sample(maps.of(position, label), corners, size, mask, maps.rank(position, label))

    outcomes = scorer.outcomes(pairs.tolist(), load)
    return outcomes | {"position": pairs[:, 0], "row": rows[pairs[:, 0]], "label": pairs[:, 1]}, maps.header


def check_boxes(pack: Pack, rows: np.ndarray, classes: np.ndarray) -> None:
    lacking = [(row, label) for row, label in zip(rows, classes, strict=True) if not len(pack.boxes(row, label))]
    raise_all(pack.title, [f"{pack.ids[row]} has no box of its class {pack.classes[label]}" for row, label in lacking])
