"""Gaussian filtering in linear time on the permutohedral lattice (Adams, Baek and Davis, 2010).

Features of d dimensions lie in a plane of d + 1 that is tiled by simplices. A pixel *splats* its value on the d + 1
vertices of its simplex, the vertices in use are *blurred* along each of the d + 1 axes, and the pixel *slices* its
result from the same vertices. Scale and orientation are those of Krähenbühl and Koltun's CRF, so that its published
settings mean the same here.
"""

import numpy as np

from weakloc.metrics.component_tree import kernel
from weakloc.segmentation.lanes import LANES, load, repeat, store

CHUNK = 256  # pixels whose simplices are found together, in loops that vectorize
# A vertex's key is its coordinates times these arbitrary numbers, modulo 2^64. So a step along an axis adds a
# constant, and the top bits are a hash. The chance that two given vertices share a key is below 1e-17.
MULTIPLIERS = np.random.PCG64(0).random_raw(6) | np.uint64(1)


def rows_of_lanes(*shape: int) -> np.ndarray:
    """Zeros of shape x LANES, aligned so that no row straddles two cache lines."""
    size = int(np.prod(shape)) * LANES
    memory = np.zeros(size + LANES, np.float32)
    start = -memory.ctypes.data % (4 * LANES) // 4
    return memory[start : start + size].reshape(*shape, LANES)


class Lattice:
    """The kernel exp(-|f_i - f_j|^2 / 2) as D^-1/2 K D^-1/2, where D holds K's row sums.

    The features f are the first of x, y, red, green and blue, over `scales`. It fills `vertices` and `weights`, which
    are pixels x (d + 1), and numbers its vertices from `first`. That one stays at zero, and stands for all absent ones.
    """

    def __init__(
        self, image: np.ndarray, scales: list[float], vertices: np.ndarray, weights: np.ndarray, first: int
    ) -> None:
        dimensions = len(scales)
        axis, feature = np.ogrid[: dimensions + 1, 1 : dimensions + 1]
        basis = ((axis < feature) - feature * (axis == feature)) / np.sqrt(feature * (feature + 1))
        elevation = np.sqrt(2 / 3) * basis / scales  # to lattice coordinates over d + 1
        strides = MULTIPLIERS[: dimensions + 1] * np.uint64(dimensions + 1)
        steps = MULTIPLIERS[: dimensions + 1].sum() - strides
        keys, table, mass = _enclose(image, elevation, strides, steps, vertices, weights, first)
        self.span = slice(first, first + len(keys))
        self._neighbours = _neighbours(keys, table, steps)
        self._scratch = rows_of_lanes(len(keys))
        splatted, sums = rows_of_lanes(2, len(keys))
        splatted[:, 0] = mass
        _blur(splatted, sums, self._scratch, self._neighbours, 1.0)
        _normalize(vertices, weights, first, sums)

    def blur(self, splatted: np.ndarray, blurred: np.ndarray, weight: float) -> None:
        """Both are vertices x LANES. `splatted` is left at zero."""
        _blur(splatted[self.span], blurred[self.span], self._scratch, self._neighbours, weight)


@kernel
def _enclose(
    image: np.ndarray,
    elevation: np.ndarray,
    strides: np.ndarray,
    steps: np.ndarray,
    vertices: np.ndarray,
    weights: np.ndarray,
    first: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill in each pixel's vertices and weights. Gives the vertices' keys, their hash table and summed weights."""
    corners, width, pixels = len(steps), image.shape[1], image.reshape(-1, 3)
    features = np.zeros((5, CHUNK))
    keys, table, mass = np.zeros(1, np.uint64), np.zeros(1, np.uint32), np.zeros(1, np.float32)
    count, x, y = 1, 0, 0
    for start in range(0, len(pixels), CHUNK):
        colours = pixels[start : start + CHUNK]
        for at in range(len(colours)):
            features[0, at], features[1, at] = x, y
            for channel in range(3):
                features[2 + channel, at] = colours[at, channel]
            x += 1
            if x == width:
                x, y = 0, y + 1
        wanted, shares = _simplices(features, elevation, strides, steps)

        if count + corners * CHUNK > len(keys):
            keys, table, mass = _grown(keys, mass, count, count + corners * CHUNK)
        count = _record(
            wanted, shares, keys, table, mass, count, vertices[start : start + CHUNK], weights[start:], first
        )
    return keys[:count], table, mass[:count]


@kernel
def _record(
    wanted: np.ndarray,
    shares: np.ndarray,
    keys: np.ndarray,
    table: np.ndarray,
    mass: np.ndarray,
    count: int,
    vertices: np.ndarray,
    weights: np.ndarray,
    first: int,
) -> int:
    """Look the wanted keys up, and add the new ones. Gives the new number of vertices."""
    for at in range(len(vertices)):
        for corner in range(len(wanted)):
            key, share = wanted[corner, at], shares[corner, at]
            slot = _slot(table, keys, key)
            vertex = table[slot]
            if vertex == 0:
                vertex = np.uint32(count)
                table[slot], keys[vertex] = vertex, key
                count += 1
            vertices[at, corner], weights[at, corner] = first + vertex, share
            mass[vertex] += share
    return count


@kernel
def _simplices(
    features: np.ndarray, elevation: np.ndarray, strides: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the vertices around each of CHUNK points, and its barycentric weights. Both are corners x CHUNK."""
    corners, size = len(steps), features.shape[1]
    keys, shares = np.zeros((corners + 1, size), np.uint64), np.empty((corners + 1, size), np.float32)
    offsets, elevated = np.empty((corners, size), np.float32), np.empty(size)
    excess, rank = np.zeros(size, np.int32), np.empty(size, np.int32)

    # The nearest point whose coordinates are all multiples of d + 1. It lies off the plane by `excess`.
    for axis in range(corners):
        for at in range(size):
            elevated[at] = 0
        for feature in range(max(axis - 1, 0), corners - 1):
            factor = elevation[axis, feature]
            for at in range(size):
                elevated[at] += factor * features[feature, at]
        stride = strides[axis]
        for at in range(size):
            nearest = np.rint(elevated[at])
            offsets[axis, at] = elevated[at] - nearest
            excess[at] += np.int64(nearest)
            keys[0, at] += np.uint64(np.int64(nearest)) * stride

    # The order of the offsets names the simplex. Those at either end of it wrap around, to take up the excess.
    for axis in range(corners):
        for at in range(size):
            rank[at] = excess[at]
        for other in range(axis):
            for at in range(size):
                rank[at] += offsets[other, at] >= offsets[axis, at]
        for other in range(axis + 1, corners):
            for at in range(size):
                rank[at] += offsets[other, at] > offsets[axis, at]
        stride, step = strides[axis], steps[axis]
        for at in range(size):
            wrap = np.int64(rank[at] < 0) - np.int64(rank[at] >= corners)
            keys[0, at] += np.uint64(wrap) * stride
            rank[at] = corners - rank[at] - wrap * corners
            elevated[at] = offsets[axis, at] - np.float32(wrap)
        for at in range(size):
            place = np.uint32(rank[at])
            keys[place, at], shares[place, at] = step, elevated[at]

    # Each vertex is one step from the last, and the weights are the gaps between the ordered offsets.
    for at in range(size):
        shares[0, at] = shares[corners, at] - np.float32(1)
    for corner in range(corners):
        key, next_key, share, next_share = keys[corner], keys[corner + 1], shares[corner], shares[corner + 1]
        for at in range(size):
            next_key[at] += key[at]
            share[at] = next_share[at] - share[at]
    return keys[:corners], shares[:corners]


@kernel
def _slot(table: np.ndarray, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """Where the key's vertex is in the table, or would go. An empty slot holds 0."""
    slot = ((key >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32)
    while keys[table[slot]] != key and table[slot] != 0:
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot


@kernel
def _grown(keys: np.ndarray, mass: np.ndarray, count: int, needed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Longer copies, and a hash table that is never more than a quarter full."""
    room = 1024
    while room < needed:
        room *= 2
    more_keys, table, more_mass = np.zeros(room, np.uint64), np.zeros(4 * room, np.uint32), np.zeros(room, np.float32)
    for vertex in range(1, count):
        more_keys[vertex], more_mass[vertex] = keys[vertex], mass[vertex]
        table[_slot(table, more_keys, keys[vertex])] = vertex
    return more_keys, table, more_mass


@kernel
def _neighbours(keys: np.ndarray, table: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """axes x vertices x 2."""
    neighbours = np.zeros((len(steps), len(keys), 2), np.uint32)
    for axis in range(len(steps)):
        for vertex in range(1, len(keys)):
            ahead = table[_slot(table, keys, keys[vertex] + steps[axis])]
            neighbours[axis, vertex, 0], neighbours[axis, ahead, 1] = ahead, vertex
        neighbours[axis, 0, 1] = 0
    return neighbours


@kernel
def _blur(
    splatted: np.ndarray, blurred: np.ndarray, scratch: np.ndarray, neighbours: np.ndarray, weight: float
) -> None:
    """Convolve with (1/2, 1, 1/2) along each axis in turn."""
    source, target, factor = splatted, scratch, 1.0
    for axis in range(len(neighbours)):
        if axis == len(neighbours) - 1:
            target, factor = blurred, weight
        centre, side, pairs = repeat(factor), repeat(factor / 2), neighbours[axis]
        for vertex in range(len(pairs)):
            around = load(source, pairs[vertex, 0]) + load(source, pairs[vertex, 1])
            store(target, vertex, centre * load(source, vertex) + side * around)
        source, target = target, source
    for vertex in range(len(splatted)):
        store(splatted, vertex, repeat(0))


@kernel
def _normalize(vertices: np.ndarray, weights: np.ndarray, first: int, sums: np.ndarray) -> None:
    """Splat and slice share their weights, so scaling those gives D^-1/2 on both sides."""
    for pixel in range(len(vertices)):
        total = np.float32(0)
        for corner in range(vertices.shape[1]):
            total += weights[pixel, corner] * sums[np.uint64(vertices[pixel, corner] - first), 0]
        factor = np.float32(1) / np.sqrt(total)
        for corner in range(vertices.shape[1]):
            weights[pixel, corner] *= factor
