"""Average precision as the VOC devkit computes it, and the area under the ROC curve. Each takes a weight per image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weakloc.metrics.summary import Statistic


@dataclass(frozen=True)
class Ranking:
    """One class's answers, the most confident first."""

    images: np.ndarray  # each answer's image
    right: np.ndarray
    positives: np.ndarray  # for each image, how many things there were to find


def by_confidence(confidences: np.ndarray) -> np.ndarray:
    """Ties keep their order, and NaN comes last."""
    return np.argsort(-confidences, kind="stable")


def ranked_images(confidences: np.ndarray, present: np.ndarray, unsure: np.ndarray) -> Ranking:
    order = by_confidence(confidences)
    order = order[~unsure[order]]
    return Ranking(order, present[order], (present & ~unsure).astype(int))


def ranked_boxes(
    images: np.ndarray,
    confidences: np.ndarray,
    boxes: np.ndarray,
    truth: Sequence[np.ndarray],
    difficult: Sequence[np.ndarray],
) -> Ranking:
    """Each box goes to the true one that it overlaps most. A repeat is wrong, and a difficult match does not count."""
    kept, right, taken = [], [], set()
    for at in by_confidence(confidences):
        image = images[at]
        overlaps = ious(boxes[at], truth[image])
        best = int(overlaps.argmax()) if overlaps.max(initial=0) >= 0.5 else None
        if best is None or not difficult[image][best]:
            kept.append(image)
            right.append(best is not None and (image, best) not in taken)
            taken.add((image, best))
    return Ranking(np.array(kept, int), np.array(right, bool), np.array([(~flags).sum() for flags in difficult]))


def ious(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of half-open boxes, which is the devkits' rule of adding 1 to each side of an inclusive one."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(1) - shared)


def mean_average_precision(rankings: Sequence[Ranking], devkit: int) -> Statistic:
    """Over the classes that have anything to find. Each precision is first raised to the best at any later recall."""

    def statistic(weights: np.ndarray) -> np.ndarray:
        total, classes = np.zeros(len(weights)), np.zeros(len(weights))
        for ranking in rankings:
            drawn = weights[:, ranking.images].astype(np.float64)
            gains, positives = drawn * ranking.right, weights.astype(np.float64) @ ranking.positives
            hits = gains.cumsum(1)
            precision = np.maximum.accumulate((hits / drawn.cumsum(1).clip(1))[:, ::-1], axis=1)[:, ::-1]
            if devkit == 2007:  # the mean at the recalls 0, 0.1, ..., 1
                reached = (precision * (10 * hits >= tenths * positives[:, None]) for tenths in range(11))
                total += np.mean([values.max(1, initial=0) for values in reached], 0)
            else:
                total += (precision * gains).sum(1) / positives.clip(1)
            classes += positives > 0
        return total / classes.clip(1)

    return statistic


def area_under_roc(confidences: np.ndarray, present: np.ndarray, absent: np.ndarray) -> Statistic:
    """The chance that an image with the class outranks one without it. A tie counts half."""
    level = np.unique(np.nan_to_num(confidences, nan=-np.inf), return_inverse=True)[1]

    def statistic(weights: np.ndarray) -> np.ndarray:
        ours, theirs = (np.array([np.bincount(level, row * which) for row in weights]) for which in (present, absent))
        return (ours * (theirs.cumsum(1) - theirs / 2)).sum(1) / (ours.sum(1) * theirs.sum(1)).clip(1)

    return statistic
