"""Mean-field inference: q <- p exp(w1 K1 q + w2 K2 q), normalized at each pixel.

An iteration is one sweep that slices a pixel's messages, updates its q and splats it at once, so q is never stored.
Classes go through in blocks of LANES. One that has become negligible everywhere sends no more messages. It joins the
*rest*, which shares one lane and still takes its part in every normalization.
"""

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from weakloc.segmentation.crf_options import CrfOptions
from weakloc.segmentation.lanes import LANES, exp2, gather, inverse_sum, largest, load, maximum, repeat, store
from weakloc.segmentation.lattice import CHUNK, Lattice, kernel, rows_of_lanes

FLOOR = 1e-5  # SEC's, on the probabilities
NEGLIGIBLE = 0.01  # a class is negligible once its largest q, times the two weights, is below this
LOWEST_EXPONENT = -50  # lower ones would lead to subnormal numbers, which are slow
CORNERS = 9  # of a pixel's two simplices: 6 for appearance and 3 for smoothness


def infer(image: np.ndarray, probabilities: np.ndarray, options: CrfOptions) -> np.ndarray:
    """From a uint8 H x W x 3 image and float32 classes x pixels, both contiguous."""
    classes, pixels = probabilities.shape
    planes = np.zeros((classes + 2, pixels), np.float32)  # p of each class, of the rest, and of unused lanes
    peaks = _start(probabilities, planes).max(1)
    strength = options.appearance_weight + options.smoothness_weight
    if not (options.iterations and strength):
        return planes[:classes]

    vertices, weights = np.empty((pixels, CORNERS), np.uint32), np.empty((pixels, CORNERS), np.float32)
    scales = 2 * [options.appearance_scale] + 3 * [options.colour_scale]
    appearance = Lattice(image, scales, vertices, weights, 0, 0)
    smoothness = Lattice(image, 2 * [options.smoothness_scale], vertices, weights, 6, appearance.span.stop)

    live = _Live(planes)
    live.thin(peaks * strength)
    splatted, blurred = rows_of_lanes(2, len(live.lanes), smoothness.span.stop)
    buffer = rows_of_lanes(len(live.lanes) + 1, CHUNK)
    for _ in range(options.iterations):
        peaks = _sweep(planes, live.lanes, vertices, weights, blurred, splatted, buffer, False)
        if (kept := live.thin(peaks.ravel() * strength)) is not None:
            for to, at in enumerate(kept):
                splatted[to // LANES, :, to % LANES] = splatted[at // LANES, :, at % LANES]
            splatted[len(kept) // LANES, :, -1] = 0  # now the rest's lane
        for block in range(len(live.lanes)):
            # In units of ln 2, for exp2.
            appearance.blur(splatted[block], blurred[block], options.appearance_weight / np.log(2))
            smoothness.blur(splatted[block], blurred[block], options.smoothness_weight / np.log(2))

    rest = planes[classes].copy()
    _sweep(planes, live.lanes, vertices, weights, blurred, splatted, buffer, True)
    if len(live.classes) < classes:
        factor = planes[classes] / rest
        for label in np.delete(np.arange(classes), live.classes):
            planes[label] *= factor
    return planes[:classes]


class _Live:
    """The classes that still send messages, and the plane that each of blocks x LANES lanes holds."""

    def __init__(self, planes: np.ndarray) -> None:
        self._planes, self._rest = planes, len(planes) - 2
        self.classes = np.arange(self._rest)
        self.lanes = np.pad(self.classes, (0, -self._rest % LANES), constant_values=self._rest + 1).reshape(-1, LANES)

    def thin(self, influence: np.ndarray) -> np.ndarray | None:
        """Move the weakest classes to the rest, if that frees a block. Gives the former lanes of those that stay."""
        influence = influence[: len(self.classes)]
        blocks = np.count_nonzero(influence >= NEGLIGIBLE) // LANES + 1
        if blocks >= len(self.lanes):
            return None
        kept = np.sort(np.argsort(-influence, kind="stable")[: blocks * LANES - 1])
        for label in np.delete(self.classes, kept):
            self._planes[self._rest] += self._planes[label]
        self.classes = self.classes[kept]
        self.lanes = np.append(self.classes, self._rest).reshape(-1, LANES)
        return kept


@kernel
def _start(probabilities: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Floor and normalize into `planes`. Gives values whose maximum along each row is that of a class."""
    classes, pixels = probabilities.shape
    peaks, total = np.zeros((classes, 4 * CHUNK), np.float32), np.empty(4 * CHUNK, np.float32)
    for start in range(0, pixels, len(total)):
        size = min(len(total), pixels - start)
        for at in range(size):
            total[at] = 0
        for label in range(classes):
            given = probabilities[label, start : start + size]
            for at in range(size):
                total[at] += max(given[at], np.float32(FLOOR))
        for label in range(classes):
            given, plane = probabilities[label, start : start + size], planes[label, start : start + size]
            for at in range(size):
                plane[at] = share = max(given[at], np.float32(FLOOR)) / total[at]
                peaks[label, at] = max(peaks[label, at], share)
    return peaks


@kernel
def _sweep(
    planes: np.ndarray,
    lanes: np.ndarray,
    vertices: np.ndarray,
    weights: np.ndarray,
    blurred: np.ndarray,
    splatted: np.ndarray,
    buffer: np.ndarray,
    last: bool,
) -> np.ndarray:
    """Update q from the messages in `blurred`, and splat it, or store it in `planes` if `last`. Gives its peaks."""
    pixels, blocks = len(vertices), len(lanes)
    peaks, senders = np.zeros((blocks, LANES), np.float32), np.zeros((blocks, LANES), np.float32)
    offsets = np.empty((blocks, LANES), np.intp)
    for block in range(blocks):
        for lane in range(LANES):
            senders[block, lane] = lanes[block, lane] < len(planes) - 2
            offsets[block, lane] = lanes[block, lane] * pixels
    shared = buffer[-1]
    vertices, weights = vertices.reshape(-1), weights.reshape(-1)
    for start in range(0, pixels, CHUNK):
        size = min(CHUNK, pixels - start)
        corners, shares = vertices[start * CORNERS :], weights[start * CORNERS :]
        for block in range(blocks):
            values, row = blurred[block], buffer[block]
            for at in range(size):
                message = repeat(0)
                for corner in range(CORNERS):
                    k = np.uint64(at * CORNERS + corner)
                    message = message + repeat(shares[k]) * load(values, corners[k])
                store(row, at, message)
        for at in range(size):
            top = load(buffer[0], at)
            for block in range(1, blocks):
                top = maximum(top, load(buffer[block], at))
            store(shared, at, largest(top))
        for block in range(blocks):
            row = buffer[block]
            starts = to_fixed_tuple(offsets[block], LANES)
            for at in range(size):
                exponent = maximum(load(row, at) - load(shared, at), repeat(LOWEST_EXPONENT))
                store(row, at, gather(planes, starts, start + at) * exp2(exponent))
        for at in range(size):
            total = load(buffer[0], at)
            for block in range(1, blocks):
                total = total + load(buffer[block], at)
            store(shared, at, inverse_sum(total))
        for block in range(blocks):
            values, row = splatted[block], buffer[block]
            if last:
                for lane in range(LANES):
                    plane = planes[lanes[block, lane], start : start + size]
                    for at in range(size):
                        plane[at] = row[at, lane] * shared[at, 0]
                continue
            peak, heard = load(peaks, block), load(senders, block)
            for at in range(size):
                q = load(row, at) * load(shared, at) * heard
                peak = maximum(peak, q)
                for corner in range(CORNERS):
                    k = np.uint64(at * CORNERS + corner)
                    vertex = corners[k]
                    store(values, vertex, load(values, vertex) + repeat(shares[k]) * q)
            store(peaks, block, peak)
    return peaks
