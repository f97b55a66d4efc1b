"""Pixel average precision, from histograms pooled over all images."""

import numpy as np

from weakloc.metrics.component_tree import kernel
from weakloc.metrics.protocols import THRESHOLDS

BACKGROUND, FOREGROUND, IGNORED = 0, 1, 255
# Bins are closed on the left, and a score of exactly 1 has its own.
EDGES = np.append(THRESHOLDS, [1.0, 2.0])


@kernel
def _count(scores: np.ndarray, mask: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(scores)):
        if mask[i] != IGNORED:
            guess = int(scores[i] * (len(edges) - 2))
            counts[mask[i], guess - (scores[i] < edges[guess]) + (scores[i] >= edges[guess + 1])] += 1


def histograms(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """2 x 1001 counts of scores in [0, 1]: background pixels, then foreground pixels."""
    if scores.shape != mask.shape or not 0 <= scores.min() <= scores.max() <= 1:
        raise ValueError("scores must lie in [0, 1] and have the mask's shape")
    if ((mask > FOREGROUND) & (mask != IGNORED)).any():
        raise ValueError("a mask holds only 0, 1 and 255")
    counts = np.zeros((2, len(EDGES) - 1), np.int32)
    _count(scores.astype(np.float64, copy=False).ravel(), mask.ravel(), EDGES, counts)
    return counts


def average_precision(counts: np.ndarray) -> np.ndarray:
    """The sum of precision times the gain in recall, from the highest bin down. `counts` is ... x 2 x bins."""
    descending = counts[..., ::-1]
    gain = descending[..., FOREGROUND, :]
    true, predicted = gain.cumsum(-1), descending.sum(-2).cumsum(-1)
    return (true / np.maximum(predicted, 1) * gain).sum(-1) / np.maximum(true[..., -1], 1)
