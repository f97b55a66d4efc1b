"""The slow, obvious evaluator: one OpenCV contour search per threshold. Also the peer of benchmarks/boxes.py."""

import cv2
import numpy as np

THRESHOLDS = np.arange(0, 1, 0.001)


def contour_boxes(quantized, cut):
    """The largest contour's box, and every contour's, as (x, y, x + w, y + h)."""
    _, mask = cv2.threshold(quantized, cut, 255, cv2.THRESH_BINARY)
    contours, _ = cv2.findContours(mask, cv2.RETR_TREE, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None, []
    boxes = [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, contours)]
    areas = [cv2.contourArea(contour) for contour in contours]
    return boxes[areas.index(max(areas))], boxes


def ious(boxes, truth):
    """Each inclusive box's best IoU with a true one."""
    a, b = np.asarray(boxes)[:, None], np.asarray(truth)[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]) + 1
    shared = sides.clip(0).prod(-1)
    areas = [(box[..., 2:] - box[..., :2] + 1).prod(-1) for box in (a, b)]
    return (shared / (areas[0] + areas[1] - shared)).max(1)


def correct(scores, truth, thresholds=THRESHOLDS):
    """(largest, any) x IoU level x threshold, under wsolevaluation's rule, for a square map in [0, 1]."""
    quantized = (scores * 255).astype(np.uint8)
    peak = int(quantized.max())
    largest, every, starts = [], [], []
    for threshold in thresholds:
        box, boxes = contour_boxes(quantized, int(threshold * peak))
        largest.append(box or (0, 0, 0, 0))
        starts.append(len(every))
        every += boxes or [(0, 0, 0, 0)]
    largest, every = (ious(np.minimum(boxes, len(scores) - 1), truth) for boxes in (largest, every))
    best = np.stack([largest, np.maximum.reduceat(every, starts)])
    return best[:, None] >= np.array([0.3, 0.5, 0.7])[:, None]


def normalized(raw, side=224):
    resized = cv2.resize(raw.astype(np.float64), (side, side), interpolation=cv2.INTER_CUBIC)
    resized -= resized.min()
    return resized / resized.max()


def pxap(scores, masks):
    """Precision times the gain in recall, from the highest threshold down, over all pixels that are not 255."""
    scores, masks = np.ravel(scores), np.ravel(masks)
    scores, truth = scores[masks != 255], masks[masks != 255] == 1
    total = recall = 0
    for threshold in [1.0, *THRESHOLDS[::-1]]:
        if len(predicted := truth[scores >= threshold]):
            total += predicted.mean() * (predicted.sum() / truth.sum() - recall)
            recall = predicted.sum() / truth.sum()
    return 100 * total
