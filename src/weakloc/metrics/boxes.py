"""One map's boxes against the true ones, at every cut. Boxes are inclusive, in the protocol's frame."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from weakloc.metrics.component_tree import kernel
from weakloc.metrics.contours import CUTS, sweep
from weakloc.metrics.protocols import Protocol


class BoxKind(IntEnum):
    """How a box fares, whatever the predicted class."""

    CORRECT = 0
    SEVERAL = 1
    PART = 2
    TOO_LARGE = 3
    OTHER = 4


@dataclass(frozen=True)
class BoxSweep:
    """By cut: the largest contour's box and its IoU, and the best IoU of any contour."""

    largest: np.ndarray
    largest_iou: np.ndarray
    any_iou: np.ndarray


@kernel
def _intersection(a: np.ndarray, b: np.ndarray) -> int:
    return max(0, min(a[2], b[2]) - max(a[0], b[0]) + 1) * max(0, min(a[3], b[3]) - max(a[1], b[1]) + 1)


@kernel
def _area(box: np.ndarray) -> int:
    return (box[2] - box[0] + 1) * (box[3] - box[1] + 1)


@kernel
def iou(a: np.ndarray, b: np.ndarray) -> float:
    shared = _intersection(a, b)
    union = _area(a) + _area(b) - shared
    return shared / union if union > 0 else 0.0


@kernel
def _raise_to_best_iou(best: np.ndarray, cuts: np.ndarray, boxes: np.ndarray, truth: np.ndarray) -> None:
    for true_box in truth:
        for i in range(len(cuts)):
            best[cuts[i]] = max(best[cuts[i]], iou(boxes[i], true_box))


def sweep_boxes(quantized: np.ndarray, truth: np.ndarray, protocol: Protocol) -> BoxSweep:
    largest, cuts, boxes = sweep(quantized)
    largest[largest[:, 0] < 0] = protocol.empty_box
    largest, boxes = (protocol.predicted_boxes(found, len(quantized)) for found in (largest, boxes))
    largest_iou = np.zeros(CUTS)
    _raise_to_best_iou(largest_iou, np.arange(CUTS, dtype=np.int32), largest, truth)
    any_iou = largest_iou.copy()
    _raise_to_best_iou(any_iou, cuts, boxes, truth)
    return BoxSweep(largest, largest_iou, any_iou)


def box_kind(box: np.ndarray, truth: np.ndarray, protocol: Protocol) -> BoxKind:
    """TS-CAM's kinds of error. The first match wins."""
    ious = [iou(box, true_box) for true_box in truth]
    if max(ious) > 0.5 or (max(ious) == 0.5 and not protocol.strict_top_k):
        return BoxKind.CORRECT
    covered = [_intersection(box, true_box) / _area(true_box) for true_box in truth]
    if sum(share > 0.3 for share in covered) > 1:
        return BoxKind.SEVERAL
    best = ious.index(max(ious))
    if _intersection(box, truth[best]) / _area(box) > 0.5:
        return BoxKind.PART
    return BoxKind.TOO_LARGE if covered[best] >= 0.7 else BoxKind.OTHER
