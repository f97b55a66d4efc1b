"""The one pass over the maps: what each image scores, at every threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from weakloc.errors import WeaklocError
from weakloc.metrics import pixels
from weakloc.metrics.boxes import box_kind, sweep_boxes
from weakloc.metrics.protocols import FRAME, IOU_LEVELS, Protocol, cut_at, quantize, resize_mask
from weakloc.parallel import ordered_map
from weakloc.progress import progress
from weakloc.storage import Arrays

Item = TypeVar("Item")
CHUNK = 32


@dataclass(frozen=True)
class Sample:
    """An image's map for its true class, and the annotation that it is scored against."""

    scores: np.ndarray
    corners: np.ndarray | None = None  # m x 4, as the field lists them, in the image's own pixels
    size: tuple[int, int] = (FRAME, FRAME)  # width, height
    mask: np.ndarray | None = None  # uint8 of any size: 0 background, 1 object, 255 ignored
    rank: int | None = None  # of the true class among the predictions, from 0


@dataclass(frozen=True)
class Scorer:
    protocol: Protocol
    frame: int = FRAME
    threshold: float | None = None  # for the metrics that need one box
    normalize: bool = True  # off for maps that are already scaled to [0, 1]

    def outcome(self, sample: Sample) -> Arrays:
        """The keys are those of docs/formats.md."""
        spread = self.protocol.spread(sample.scores)
        found = {"non_finite": np.asarray(not np.isfinite(spread)), "constant": np.asarray(spread == 0)}
        scores = (self.protocol.normalize if self.normalize else self.protocol.keep_scale)(sample.scores, self.frame)
        if sample.rank is not None:
            found["rank"] = np.asarray(sample.rank, np.int32)
        if sample.corners is not None:
            found |= self._boxes(quantize(scores), self.protocol.true_boxes(sample.corners, sample.size, self.frame))
        if sample.mask is not None:
            found["histograms"] = pixels.histograms(scores, resize_mask(sample.mask, self.frame))
        return found

    def _boxes(self, quantized: np.ndarray, truth: np.ndarray) -> Arrays:
        boxes, peak = sweep_boxes(quantized, truth, self.protocol), quantized.max()
        passed = np.searchsorted(IOU_LEVELS, (boxes.largest_iou, boxes.any_iou), side="right")
        found = {"levels_passed": passed.astype(np.uint8), "peak": np.asarray(peak)}
        if self.threshold is not None:
            cut = cut_at(self.threshold, peak)
            found["box"], found["iou"] = boxes.largest[cut].copy(), np.asarray(boxes.largest_iou[cut])
            found["kind"] = np.asarray(box_kind(found["box"], truth, self.protocol), np.uint8)
        return found

    def outcomes(self, items: Sequence[Item], load: Callable[[Item], Sample], workers: int | None = None) -> Arrays:
        """Every item's outcome, stacked. Items are loaded as they are scored, on all cores."""
        if not len(items):
            raise WeaklocError("there is no image to score")
        chunks = (items[start : start + CHUNK] for start in range(0, len(items), CHUNK))
        scored = ordered_map(lambda chunk: [self.outcome(load(item)) for item in chunk], chunks, workers)
        stacked: Arrays = {}
        for row, found in enumerate(progress(chain.from_iterable(scored), label="Scoring", total=len(items))):
            if row == 0:
                stacked = {key: np.empty((len(items), *one.shape), one.dtype) for key, one in found.items()}
            if found.keys() != stacked.keys():
                raise WeaklocError("either every image or none must have boxes, and likewise masks")
            for key, value in found.items():
                stacked[key][row] = value
        return stacked
