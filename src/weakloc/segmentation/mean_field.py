"""Mean-field inference: q <- p exp(w1 K1 q + w2 K2 q), normalized at each pixel.

An iteration is one sweep that slices a pixel's messages, updates its q and splats it at once, so q is never stored.
Classes go through in blocks of LANES. One that has lost everywhere sends no more messages. It joins the *rest*, which
shares one lane and still takes its part in every normalization.
"""

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from weakloc.metrics.component_tree import kernel
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.segmentation.lanes import LANES, exceeds, exp2, gather, largest, load, maximum, repeat, store, total
from weakloc.segmentation.lattice import Lattice, rows_of_lanes

FLOOR = 1e-5  # SEC's, on the probabilities
# A class has lost if at no vertex it has this share of what the best class has there. If its area has halved since
# the start, the second share is enough. Both are for weights that sum to 10 or less, and fall with larger ones.
LOST, LOSING = 0.001, 0.5
FAINT = 2e-3  # a block of q is not splatted if it would add less than this to any message
STEEP = 50  # 2^STEEP and 2^-STEEP, times any probability, are far from overflow and from slow subnormal numbers
CHUNK = 256  # pixels that go through each stage together, so that their q stays in the first-level cache
CORNERS = 9  # of a pixel's two simplices: 6 for appearance and 3 for smoothness


def infer(image: np.ndarray, probabilities: np.ndarray, options: CrfOptions) -> np.ndarray:
    """From a uint8 H x W x 3 image and float32 classes x pixels, both contiguous."""
    classes, pixels = probabilities.shape
    planes = np.zeros((classes + 2, pixels), np.float32)  # p of each class, of the rest, and of unused lanes
    _normalize(probabilities, planes)
    strength = options.appearance_weight + options.smoothness_weight
    if not (options.iterations and strength):
        return planes[:classes]

    vertices, weights = np.empty((pixels, CORNERS), np.uint32), np.empty((pixels, CORNERS), np.float32)
    scales = 2 * [options.appearance_scale] + 3 * [options.colour_scale]
    appearance = Lattice(image, scales, vertices[:, :6], weights[:, :6], 0)
    smoothness = Lattice(image, 2 * [options.smoothness_scale], vertices[:, 6:], weights[:, 6:], appearance.span.stop)

    live = _Live(planes, strength)
    splatted, blurred = rows_of_lanes(2, len(live.lanes), smoothness.span.stop)
    q = rows_of_lanes(len(live.lanes) + 1, CHUNK)
    for iteration in range(options.iterations + 1):
        first, last = iteration == 0, iteration == options.iterations
        _sweep(planes, live.lanes, vertices, weights, blurred, splatted, q, FAINT / strength, first, last)
        if last:
            break
        live.thin(splatted)
        for block in range(len(live.lanes)):
            # Messages are in units of ln 2, for exp2.
            appearance.blur(splatted[block], blurred[block], options.appearance_weight / np.log(2))
            smoothness.blur(splatted[block], blurred[block], options.smoothness_weight / np.log(2))
    return live.share_out_rest()


class _Live:
    """The classes that still send messages. `lanes` is blocks x LANES, and names the plane that each one holds."""

    def __init__(self, planes: np.ndarray, strength: float) -> None:
        self._planes, self._rest, self._caution = planes, len(planes) - 2, max(1, strength / 10)
        self._classes = np.arange(self._rest)
        self._first_area: np.ndarray | None = None
        self._rest_prior = np.zeros(planes.shape[1], np.float32)
        self.lanes = np.pad(self._classes, (0, -self._rest % LANES), constant_values=self._rest + 1).reshape(-1, LANES)

    def thin(self, splatted: np.ndarray) -> None:
        """Move the weakest classes to the rest, if that frees a block, and close the gaps in `splatted`."""
        if len(self.lanes) == 1:
            return
        lead, area = _standing(splatted[: len(self.lanes)]).reshape(2, -1)[:, : len(self._classes)]
        if self._first_area is None:
            self._first_area = area
        chance = self._caution * lead / np.where(area < self._first_area[self._classes] / 2, LOSING, LOST)
        blocks = np.count_nonzero(chance >= 1) // LANES + 1
        if blocks >= len(self.lanes):
            return
        kept = np.sort(np.argsort(-chance, kind="stable")[: blocks * LANES - 1])
        for label in np.delete(self._classes, kept):
            self._rest_prior += self._planes[label]
        self._planes[self._rest] = self._rest_prior
        for to, at in enumerate(kept):
            splatted[to // LANES, :, to % LANES] = splatted[at // LANES, :, at % LANES]
        splatted[blocks - 1, :, -1] = 0
        self._classes = self._classes[kept]
        self.lanes = np.append(self._classes, self._rest).reshape(-1, LANES)

    def share_out_rest(self) -> np.ndarray:
        """Every class's q, once the last sweep has stored that of the lanes."""
        if len(self._classes) < self._rest:
            factor = self._planes[self._rest] / self._rest_prior
            for label in np.delete(np.arange(self._rest), self._classes):
                self._planes[label] *= factor
        return self._planes[: self._rest]


@kernel
def _normalize(probabilities: np.ndarray, planes: np.ndarray) -> None:
    """Floor the probabilities, and scale them to a sum of 1 at each pixel."""
    classes, pixels = probabilities.shape
    sums = np.empty(8 * CHUNK, np.float32)
    for start in range(0, pixels, len(sums)):
        size = min(len(sums), pixels - start)
        for at in range(size):
            sums[at] = 0
        for label in range(classes):
            given = probabilities[label, start:]
            for at in range(size):
                sums[at] += max(given[at], np.float32(FLOOR))
        for label in range(classes):
            given, plane = probabilities[label, start:], planes[label, start:]
            for at in range(size):
                plane[at] = np.divide(max(given[at], np.float32(FLOOR)), sums[at])


@kernel
def _standing(splatted: np.ndarray) -> np.ndarray:
    """2 x blocks x LANES: each lane's best ratio to the largest at a vertex, and its sum over the vertices."""
    blocks, vertices = splatted.shape[:2]
    standing = np.zeros((2, blocks, LANES), np.float32)
    leads, areas, rows = standing[0], standing[1], splatted.reshape(-1, LANES)
    for vertex in range(vertices):
        best = repeat(1e-20)
        for block in range(blocks):
            best = maximum(best, load(rows, block * vertices + vertex))
        scale = repeat(1) / largest(best)
        for block in range(blocks):
            value = load(rows, block * vertices + vertex)
            store(leads, block, maximum(load(leads, block), value * scale))
            store(areas, block, load(areas, block) + value)
    return standing


@kernel
def _sweep(
    planes: np.ndarray,
    lanes: np.ndarray,
    vertices: np.ndarray,
    weights: np.ndarray,
    blurred: np.ndarray,
    splatted: np.ndarray,
    q: np.ndarray,
    faint: float,
    first: bool,
    last: bool,
) -> None:
    """Update q from the messages in `blurred`. Splat it or, the last time, store it over p in `planes`."""
    pixels, blocks = len(vertices), len(lanes)
    senders, starts = np.empty((blocks, LANES), np.float32), np.empty((blocks, LANES), np.intp)
    for block in range(blocks):
        for lane in range(LANES):
            senders[block, lane] = lanes[block, lane] < len(planes) - 2
            starts[block, lane] = lanes[block, lane] * pixels
    sums = q[-1]
    for start in range(0, pixels, CHUNK):
        around, shares = vertices[start : start + CHUNK].reshape(-1), weights[start : start + CHUNK].reshape(-1)
        size, steep = min(CHUNK, pixels - start), False
        for block in range(0 if first else blocks):
            steep |= _slice(blurred[block], around, shares, q[block])
        if steep:
            _lower(q[:blocks], size)

        for at in range(size):
            store(sums, at, repeat(0))
        for block in range(blocks):
            row = q[block]
            places = to_fixed_tuple(starts[block], LANES)  # type: ignore[call-arg, var-annotated]
            for at in range(size):
                value = gather(planes, places, start + at)
                if not first:
                    value = value * exp2(load(row, at))
                store(row, at, value)
                store(sums, at, load(sums, at) + value)
        for at in range(size):
            store(sums, at, repeat(1) / total(load(sums, at)))

        for block in range(blocks):
            row = q[block]
            if last:
                for lane in range(LANES):
                    if lanes[block, lane] < len(planes) - 1:
                        plane = planes[lanes[block, lane], start:]
                        for at in range(size):
                            plane[at] = row[at, lane] * sums[at, 0]
            else:
                _splat(splatted[block], around, shares, row, sums, senders[block : block + 1], faint)


@kernel
def _slice(blurred: np.ndarray, vertices: np.ndarray, weights: np.ndarray, messages: np.ndarray) -> bool:
    """Tells whether any message is above STEEP."""
    highest = repeat(0)
    for at in range(len(vertices) // CORNERS):
        message = repeat(0)
        for corner in range(CORNERS):
            entry = np.uintp(at * CORNERS + corner)
            message = message + repeat(weights[entry]) * load(blurred, vertices[entry])
        store(messages, at, message)
        highest = maximum(highest, message)
    return exceeds(highest, STEEP)


@kernel
def _lower(messages: np.ndarray, size: int) -> None:
    """Subtract each pixel's largest message, which leaves its q as it is."""
    rows = messages.reshape(-1, LANES)
    for at in range(size):
        highest = repeat(0)
        for row in range(at, len(rows), CHUNK):
            highest = maximum(highest, load(rows, row))
        for row in range(at, len(rows), CHUNK):
            store(rows, row, maximum(load(rows, row) - largest(highest), repeat(-STEEP)))


@kernel
def _splat(
    splatted: np.ndarray,
    vertices: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    scales: np.ndarray,
    senders: np.ndarray,
    faint: float,
) -> None:
    """Add q, which is `values` times `scales`, to the vertices. Only the lanes in `senders` take part."""
    sending = load(senders, 0)
    for at in range(len(vertices) // CORNERS):
        q = load(values, at) * load(scales, at) * sending
        if exceeds(q, faint):
            for corner in range(CORNERS):
                entry = np.uintp(at * CORNERS + corner)
                vertex = vertices[entry]
                store(splatted, vertex, load(splatted, vertex) + repeat(weights[entry]) * q)
