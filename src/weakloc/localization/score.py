"""Scores stored maps against a pack's annotations. Needs no model, and no torch."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.data.packed import Pack, open_images
from weakloc.errors import raise_all
from weakloc.localization.maps import Maps
from weakloc.metrics import summary
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import protocol_named
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import Images, ScoreJob

log = logging.getLogger(__name__)


def score(job: ScoreJob) -> None:
    scorer = Scorer(protocol_named(job.scoring.protocol), job.scoring.frame, job.scoring.threshold)
    choice: storage.Header = {"threshold_from": "fixed"}
    if job.held_out_maps:
        held_out, header = _outcomes(job.held_out_maps, scorer)
        choice = {"threshold_from": "", "held_out": {k: e.value for k, e in summary.estimates(held_out).items()}}
        if "levels_passed" in held_out:
            threshold = summary.best_threshold(summary.curves(held_out)[summary.LARGEST, summary.HALF])
            scorer = replace(scorer, threshold=threshold)
            choice["threshold_from"] = f"{len(held_out['row'])} {header['images']['split']} images"
    outcomes, header = _outcomes(job.maps, scorer)
    header |= choice | {"scoring": job.scoring.model_dump(), "threshold": scorer.threshold}
    classes = Pack(Images.parse(header["images"]).pack).classes if job.scoring.per_class and "iou" in outcomes else []
    scores = Scores.of(outcomes, header, classes)
    scores.save(job.output)
    log.info("%s: %s", header["run"]["name"], scores.headline())


def _outcomes(path: Path, scorer: Scorer) -> tuple[storage.Arrays, storage.Header]:
    """One outcome for each class of each image."""
    maps = Maps.load(path)
    pack, rows = open_images(Images.parse(maps.header["images"]))
    pairs = np.array([(at, label) for at, row in enumerate(rows) for label in pack.labels(row)]).reshape(-1, 2)
    with_boxes, with_masks = pack.has_boxes(rows).any(), pack.has_mask(rows).all()
    if with_boxes:
        _check_boxes(pack, rows[pairs[:, 0]], pairs[:, 1])

    def load(pair: list[int]) -> Sample:
        position, label = pair
        row = rows[position]
        size = pack.size(row)
        corners = scorer.protocol.listed_corners(pack.boxes(row, label), size, pack.far_corner) if with_boxes else None
        mask = pack.object_mask(row, label) if with_masks else None
        return Sample(maps.of(position, label), corners, size, mask, maps.rank(position, label))

    outcomes = scorer.outcomes(pairs.tolist(), load)
    return outcomes | {"position": pairs[:, 0], "row": rows[pairs[:, 0]], "label": pairs[:, 1]}, maps.header


def _check_boxes(pack: Pack, rows: np.ndarray, labels: np.ndarray) -> None:
    lacking = [(row, label) for row, label in zip(rows, labels, strict=True) if not len(pack.boxes(row, label))]
    raise_all(pack.title, [f"{pack.ids[row]} has no box of its class {pack.classes[label]}" for row, label in lacking])
