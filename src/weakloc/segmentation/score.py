"""Scores stored masks as the VOC devkit does: pixels are pooled over the images, and void ones do not count."""

import logging

import numpy as np

from weakloc.data.packed import open_images
from weakloc.data.records import VOID
from weakloc.errors import raise_all
from weakloc.metrics.scores import Scores
from weakloc.parallel import ordered_map
from weakloc.plan.jobs import Images, MaskScoreJob
from weakloc.segmentation.masks import Masks

log = logging.getLogger(__name__)


def score(job: MaskScoreJob) -> None:
    masks = Masks.load(job.masks)
    pack, rows = open_images(Images.parse(masks.header["images"]))
    raise_all(pack.title, [f"{pack.ids[row]} has no mask to score against" for row in rows[~pack.has_mask(rows)]])

    def both(position: int) -> list[np.ndarray]:
        truth = pack.mask(rows[position])
        if pack.mask_kind == "object":
            truth = np.where(truth == 1, pack.labels(rows[position])[0] + 1, truth)
        return [overlaps(masks.labels(position, crf), truth, len(pack.classes) + 1) for crf in (True, False)]

    found = np.array(list(ordered_map(both, range(len(rows)))))
    outcomes = {"overlaps": found[:, 0], "overlaps_no_crf": found[:, 1], "non_finite": masks.non_finite, "row": rows}
    scores = Scores.of(outcomes, masks.header)
    scores.save(job.output)
    log.info("%s: %s", masks.header["run"]["name"], scores.headline())


def overlaps(predicted: np.ndarray, truth: np.ndarray, labels: int) -> np.ndarray:
    """2 x labels: each label's intersection and union, in pixels."""
    predicted, truth = predicted[truth != VOID], truth[truth != VOID]
    shared, ours, theirs = (
        np.bincount(values, minlength=labels) for values in (truth[predicted == truth], predicted, truth)
    )
    return np.stack([shared, ours + theirs - shared])
