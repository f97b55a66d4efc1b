"""The named localization protocols, to the pixel. docs/protocols.md describes them.

These are the only functions that use the field's box convention: both corners inclusive.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from weakloc.errors import unknown

# Floating-point products, as in the reference: a few differ from k / 1000 in the last bit.
THRESHOLDS = np.arange(0, 1, 0.001)
IOU_LEVELS = (0.3, 0.5, 0.7)
FRAME = 224


@dataclass(frozen=True)
class Protocol:
    name: str
    interpolation: int
    precision: type[np.floating]
    empty_box: tuple[int, int, int, int]
    clips_predictions: bool
    divides_first: bool  # and limits true boxes after scaling them, not before
    strict_top_k: bool  # Top-k localization needs IoU > 0.5, not >= 0.5

    def resize(self, scores: np.ndarray, frame: int) -> np.ndarray:
        scores = np.ascontiguousarray(scores, self.precision)
        if scores.shape == (frame, frame):
            return scores
        return cv2.resize(scores, (frame, frame), interpolation=self.interpolation)

    def spread(self, scores: np.ndarray) -> float:
        """Maximum minus minimum, in this protocol's precision: 0 if constant, NaN or infinite if any score is."""
        with np.errstate(over="ignore", invalid="ignore"):
            return float(self.precision(scores.max()) - self.precision(scores.min()))

    def normalize(self, scores: np.ndarray, frame: int) -> np.ndarray:
        """Resize, and only then scale to [0, 1]. A constant or non-finite map becomes all zeros."""
        if 0 < self.spread(scores) < np.inf:
            resized = self.resize(scores, frame)
            shifted = resized - resized.min()
            if 0 < (peak := shifted.max()) < np.inf:
                shifted /= peak
                return shifted
        return np.zeros((frame, frame), self.precision)

    def keep_scale(self, scores: np.ndarray, frame: int) -> np.ndarray:
        """Resize a map that is already in [0, 1]. A non-finite map becomes all zeros.

        Bicubic interpolation overshoots. An enlarged map is scaled back to its own range, so that a network's
        map gets the same score whether or not it was normalized before it was saved. A reduced one is clipped.
        """
        if not np.isfinite(spread := self.spread(scores)):
            return np.zeros((frame, frame), self.precision)
        if spread == 0 or scores.size < frame * frame:
            return (self.precision(scores.min()) + spread * self.normalize(scores, frame)).clip(0, 1)
        return self.resize(scores, frame).clip(0, 1)

    def listed_corners(self, boxes: np.ndarray, size: tuple[int, int], far_corner: int) -> np.ndarray:
        """Half-open boxes as the field's lists hold them. See `Listing.far_corner`."""
        corners = np.trunc(boxes).astype(np.float64)
        corners[:, 2:] = np.maximum(corners[:, 2:] + far_corner, corners[:, :2])
        return corners if self.divides_first else np.minimum(corners, np.tile(size, 2) - 1)

    def true_boxes(self, corners: np.ndarray, size: tuple[int, int], frame: int) -> np.ndarray:
        sides = np.tile(size, 2)
        scaled = np.clip(corners / sides * frame, 0, frame - 1) if self.divides_first else corners * frame / sides
        return scaled.astype(np.int32)

    def predicted_boxes(self, boxes: np.ndarray, frame: int) -> np.ndarray:
        return np.minimum(boxes, frame - 1) if self.clips_predictions else boxes


WSOLEVALUATION = Protocol(
    "wsolevaluation",
    cv2.INTER_CUBIC,
    np.float64,
    empty_box=(0, 0, 0, 0),
    clips_predictions=True,
    divides_first=False,
    strict_top_k=False,
)
TS_CAM = Protocol(
    "ts_cam",
    cv2.INTER_LINEAR,
    np.float32,
    empty_box=(0, 0, 1, 1),
    clips_predictions=False,
    divides_first=True,
    strict_top_k=True,
)
PROTOCOLS = {protocol.name: protocol for protocol in (WSOLEVALUATION, TS_CAM)}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]


def quantize(scores: np.ndarray) -> np.ndarray:
    """q = floor(255 score)."""
    return (scores * 255).astype(np.uint8)


def cut_at(threshold: float | np.ndarray, peak: int | np.ndarray) -> np.ndarray:
    """cut = floor(t max q). A pixel is foreground when q > cut."""
    return (np.asarray(threshold, np.float64) * peak).astype(np.intp)


def resize_mask(mask: np.ndarray, frame: int) -> np.ndarray:
    return cv2.resize(mask, (frame, frame), interpolation=cv2.INTER_NEAREST)
