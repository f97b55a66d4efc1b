"""Scores stored masks and cues. As in the VOC devkit, pixels are pooled over the images, and void ones do not count."""

import numpy as np

from weakloc.data.images import resize_indices
from weakloc.data.packed import Pack, open_images
from weakloc.data.records import VOID
from weakloc.errors import raise_all
from weakloc.localization.labels import average_precision
from weakloc.localization.maps import opened
from weakloc.metrics import summary
from weakloc.metrics.scores import Scores
from weakloc.parallel import ordered_map
from weakloc.plan.jobs import CueScoreJob, Images, MaskScoreJob
from weakloc.segmentation.cues import load as load_cues
from weakloc.segmentation.masks import Masks


def score(job: MaskScoreJob) -> None:
    masks = Masks.load(job.masks)
    pack, rows = open_images(Images.parse(masks.header["images"]))
    _check_masks(pack, rows)

    def both(position: int) -> list[np.ndarray]:
        truth = _truth(pack, rows[position])
        return [overlaps(masks.labels(position, crf), truth, len(pack.classes) + 1) for crf in (True, False)]

    found = np.array(list(ordered_map(both, range(len(rows)))))
    outcomes = {"overlaps": found[:, 0], "overlaps_no_crf": found[:, 1], "non_finite": masks.non_finite, "row": rows}
    scores = Scores.of(outcomes, masks.header)
    scores.announce(job.output)


def score_cues(job: CueScoreJob) -> None:
    """Precision and recall are each pooled over the images, and then averaged over the classes."""
    (maps, pack, rows), cues = opened(job.maps), load_cues(job.cues)
    _check_masks(pack, rows)
    given = (resize_indices(one, pack.size(row)) for one, row in zip(cues, rows, strict=True))
    counts = np.array(
        [_counts(one, _truth(pack, row), len(pack.classes) + 1) for one, row in zip(given, rows, strict=True)]
    )
    shared, ours, theirs = counts[:, :, 1:].swapaxes(0, 1)
    statistics = {
        "cue_precision": summary.ratio(shared, ours),
        "cue_recall": summary.ratio(shared, theirs),
        "cue_f1": summary.ratio(2 * shared, ours + theirs),
        "background_precision": summary.ratio(counts[:, 0, 0], counts[:, 1, 0]),
    }
    if maps.logits is not None:
        statistics["cls_ap"] = average_precision(maps.logits, pack, rows, job.scoring.devkit)
    faulty = [not np.isfinite(maps.at(position)[1]).all() for position in range(len(rows))]
    outcomes = {"cue_counts": counts, "non_finite": np.array(faulty), "row": rows}
    scores = Scores.of(outcomes, maps.header | {"scoring": job.scoring.model_dump()}).also(statistics, len(rows))
    scores.announce(job.output)


def overlaps(predicted: np.ndarray, truth: np.ndarray, labels: int) -> np.ndarray:
    """2 x labels: each label's intersection and union, in pixels."""
    shared, ours, theirs = _counts(predicted, truth, labels)
    return np.stack([shared, ours + theirs - shared])


def _counts(predicted: np.ndarray, truth: np.ndarray, labels: int) -> list[np.ndarray]:
    """Each label's pixels in both, in the prediction, and in the truth."""
    predicted, truth = predicted[truth != VOID], truth[truth != VOID]
    return [np.bincount(values, minlength=labels)[:labels] for values in (truth[predicted == truth], predicted, truth)]


def _truth(pack: Pack, row: int) -> np.ndarray:
    mask = pack.mask(row)
    return np.where(mask == 1, pack.labels(row)[0] + 1, mask) if pack.mask_kind == "object" else mask


def _check_masks(pack: Pack, rows: np.ndarray) -> None:
    raise_all(pack.title, [f"{pack.ids[row]} has no mask to score against" for row in rows[~pack.has_mask(rows)]])
