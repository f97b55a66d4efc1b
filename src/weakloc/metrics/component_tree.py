"""The connected components of {image >= level} for all 255 levels, in one sweep.

Union-find over pixels is bound by memory latency. So each row is first cut into *hills*: runs that rise,
then fall. The part of a hill at or above any level is one interval, so a hill acts as a single node, and a
smooth 224 x 224 map has a few hundred of them. Hills are joined from the highest level down. Each regional
maximum starts a *basin*, which lives until it meets an older one. Extents and areas are then gathered per
basin and level, and handed from each basin to the one that absorbs it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

LEVELS = 256
FAR = np.int16(32767)
kernel = njit(cache=True, nogil=True)


class Hills(NamedTuple):
    """In raster order. Row y holds hills first[y] to first[y + 1]; a hill covers columns start to stop."""

    first: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    summit: np.ndarray
    height: np.ndarray


class Tree(NamedTuple):
    """Basin b is a component of its own at the levels L with death[b] < L <= birth[b].

    Its inclusive extent there is left, top, right and bottom at [b, L]. `opening` is its first hill, which
    orders components as their first pixels do. Basin 0 is the root, and parents precede their children.
    """

    hills: Hills
    basin: np.ndarray
    parent: np.ndarray
    birth: np.ndarray
    death: np.ndarray
    left: np.ndarray
    top: np.ndarray
    right: np.ndarray
    bottom: np.ndarray
    opening: np.ndarray


@kernel
def _find_hills(image: np.ndarray) -> Hills:
    rows, columns = image.shape
    most = rows * (columns // 2 + 1)
    first = np.empty(rows + 1, np.int32)
    start, stop, summit = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    height = np.empty(most, np.uint8)
    count = 0
    for y in range(rows):
        first[y] = count
        row = image[y]
        x = 0
        while x < columns:
            start[count] = x
            x += 1
            while x < columns and row[np.uintp(x)] >= row[np.uintp(x - 1)]:
                x += 1
            summit[count], height[count] = x - 1, row[x - 1]
            while x < columns and row[np.uintp(x)] <= row[np.uintp(x - 1)]:
                x += 1
            stop[count] = x
            count += 1
    first[rows] = count
    return Hills(first, start[:count], stop[:count], summit[:count], height[:count])


@kernel
def _link_hills(image: np.ndarray, hills: Hills, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of touching hills, and the highest level at which each pair touches."""
    first, start, stop, summit, _ = hills
    pairs = np.empty((5 * len(start), 2), np.int32)
    levels = np.empty(5 * len(start), np.uint8)
    count = 0
    for y in range(image.shape[0]):
        row, above = image[y], image[y - 1]
        for hill in range(first[y] + 1, first[y + 1]):
            pairs[count, 0], pairs[count, 1], levels[count] = hill - 1, hill, row[start[hill] - 1]
            count += 1
        if y == 0:
            continue
        leftmost = first[y - 1]
        for hill in range(first[y], first[y + 1]):
            while stop[leftmost] + reach <= start[hill]:
                leftmost += 1
            for other in range(leftmost, first[y]):
                if start[other] - reach >= stop[hill]:
                    break
                level = np.uint8(0)
                for shift in range(-reach, reach + 1):
                    low, high = (max(start[hill], start[other] - shift), min(stop[hill], stop[other] - shift) - 1)
                    if low > high:
                        continue
                    # Outside the two summits both hills slope the same way, so the best contact is between.
                    near, far = summit[hill], summit[other] - shift
                    for x in range(min(max(min(near, far), low), high), max(min(max(near, far), high), low) + 1):
                        level = max(level, min(row[np.uintp(x)], above[np.uintp(x + shift)]))
                pairs[count, 0], pairs[count, 1], levels[count] = other, hill, level
                count += 1
    return pairs[:count], levels[:count]


@kernel
def _bucket(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counting sort: the items at level L are order[bounds[L]:bounds[L + 1]]."""
    bounds = np.zeros(LEVELS + 2, np.int32)
    for level in levels:
        bounds[np.intp(level) + 2] += 1
    for level in range(LEVELS):
        bounds[level + 2] += bounds[level + 1]
    order = np.empty(len(levels), np.int32)
    for item in range(len(levels)):
        slot = np.intp(levels[item]) + 1
        order[bounds[slot]] = item
        bounds[slot] += 1
    return order, bounds


@kernel
def _root(link: np.ndarray, node: int) -> int:
    while link[node] != node:
        link[node] = link[link[node]]
        node = link[node]
    return node


@kernel
def _merge(
    height: np.ndarray, pairs: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Kruskal's algorithm from the top level down: each hill's basin, each basin's parent, birth and death."""
    size = len(height)
    link, basin, parent = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    birth, death = np.empty(size, np.int32), np.empty(size, np.int32)
    for hill in range(size):
        link[hill], basin[hill] = hill, size  # `size` stands for no basin yet, which is younger than any
    hill_order, hill_bounds = _bucket(height)
    pair_order, pair_bounds = _bucket(levels)
    count = 0
    for level in range(LEVELS - 1, -1, -1):
        for at in range(pair_bounds[level], pair_bounds[level + 1]):
            elder, younger = _root(link, pairs[pair_order[at], 0]), _root(link, pairs[pair_order[at], 1])
            if elder == younger:
                continue
            if basin[younger] < basin[elder]:
                elder, younger = younger, elder
            link[younger] = elder
            if basin[younger] < size:
                parent[basin[younger]], death[basin[younger]] = basin[elder], level
        for at in range(hill_bounds[level], hill_bounds[level + 1]):
            root = _root(link, hill_order[at])
            if basin[root] == size:
                basin[root] = count
                parent[count], birth[count], death[count] = count, level, -1
                count += 1
            basin[hill_order[at]] = basin[root]
    return basin, parent[:count], birth[:count], death[:count]


@kernel
def _table(basins: int, value: np.int16) -> np.ndarray:
    table = np.empty((basins, LEVELS), np.int16)
    table.fill(value)
    return table


@kernel
def build_tree(image: np.ndarray, reach: int) -> Tree:
    """The tree of a uint8 image. Components are 8-connected with reach 1, and 4-connected with reach 0."""
    hills = _find_hills(image)
    pairs, levels = _link_hills(image, hills, reach)
    basin, parent, birth, death = _merge(hills.height, pairs, levels)
    left, top = _table(len(parent), FAR), _table(len(parent), FAR)
    right, bottom = _table(len(parent), -FAR), _table(len(parent), -FAR)
    opening = np.empty((len(parent), LEVELS), np.int32)
    opening.fill(len(basin))

    for y in range(image.shape[0]):
        row = image[y]
        for hill in range(hills.first[y], hills.first[y + 1]):
            b, height = basin[hill], hills.height[hill]
            top[b, height], bottom[b, height] = min(top[b, height], y), y
            opening[b, height] = min(opening[b, height], hill)
            lefts, rights = left[b], right[b]
            summit = np.uintp(hills.summit[hill])
            for x in range(np.uintp(hills.start[hill]), summit + np.uintp(1)):
                lefts[row[x]] = min(lefts[row[x]], np.int16(x))
            for x in range(summit, np.uintp(hills.stop[hill])):
                rights[row[x]] = max(rights[row[x]], np.int16(x))

    for b in range(len(parent) - 1, -1, -1):
        # What a basin holds at one level it holds at the next; from its death down, its parent does.
        for level in range(birth[b] - 1, -1, -1):
            source, target = level + (level >= death[b]), b if level > death[b] else parent[b]
            for origin in range(level, source + 1):
                left[target, level] = min(left[target, level], left[b, origin])
                top[target, level] = min(top[target, level], top[b, origin])
                right[target, level] = max(right[target, level], right[b, origin])
                bottom[target, level] = max(bottom[target, level], bottom[b, origin])
                opening[target, level] = min(opening[target, level], opening[b, origin])
    return Tree(hills, basin, parent, birth, death, left, top, right, bottom, opening)
