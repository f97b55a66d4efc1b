"""The connected components of {image >= level} for all 255 levels, in one sweep.

Union-find over pixels is bound by memory latency. So each row is first cut into *hills*: runs that rise,
then fall. The part of a hill at or above any level is one interval, so a hill acts as a single node, and a
smooth 224 x 224 map has a few hundred of them. Hills are joined from the highest level down.

A component's rows are those of its hills. Its columns are those of its *ridges*, the pixels at which a
column stops rising and falls: each column that it enters holds one. No other pixel is visited again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

LEVELS = 256
# What is known of a component: its inclusive extent, its level, and a column of the first run in its top row.
LEFT, TOP, RIGHT, BOTTOM, LEVEL, ENTRY = range(6)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled at the first call, without the GIL. The result is kept on disk, if there is anywhere to write."""
    try:
        return njit(cache=True, nogil=True)(function)
    except RuntimeError:
        return njit(nogil=True)(function)


class Hills(NamedTuple):
    """In raster order. Row y holds hills first[y] to first[y + 1]; a hill covers columns start to stop."""

    first: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    summit: np.ndarray
    height: np.ndarray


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
def _find_ridges(image: np.ndarray, hills: Hills) -> tuple[np.ndarray, np.ndarray]:
    """The hill and the column of each ridge, and its level."""
    rows, columns = image.shape
    most = columns * (rows // 2 + 1)
    ridges, levels = np.empty((most, 2), np.int32), np.empty(most, np.uint8)
    words = np.zeros(columns // 8 + 1, np.uint64)
    marks, rising, ground = words.view(np.uint8), np.ones(columns, np.uint8), np.zeros(columns, np.uint8)
    count = 0
    for y in range(rows):
        row, below = image[y], image[y + 1] if y + 1 < rows else ground
        for x in range(columns):
            marks[x] = rising[x] & (below[x] < row[x])
            rising[x] = (below[x] > row[x]) | (rising[x] & (below[x] == row[x]))
        hill = hills.first[y]
        for word in range(len(words)):  # ridges are rare, so skip eight pixels at a time
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    if marks[x]:
                        while hills.stop[hill] <= x:
                            hill += 1
                        ridges[count, 0], ridges[count, 1], levels[count] = hill, x, row[x]
                        count += 1
    return ridges[:count], levels[:count]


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
def _doubled(table: np.ndarray) -> np.ndarray:
    larger = np.empty((2 * len(table), table.shape[1]), table.dtype)
    for row in range(len(table)):
        for column in range(table.shape[1]):
            larger[row, column] = table[row, column]
    return larger


@kernel
def _merge(
    hills: Hills, pairs: np.ndarray, pair_levels: np.ndarray, ridges: np.ndarray, ridge_levels: np.ndarray
) -> np.ndarray:
    """Kruskal's algorithm from the top level down. A component's root is its first hill."""
    size = len(hills.height)
    link, roots, extent = np.empty(size, np.int32), np.empty(size, np.int32), np.empty((size, 4), np.int32)
    for y in range(len(hills.first) - 1):
        for hill in range(hills.first[y], hills.first[y + 1]):
            link[hill] = hill
            extent[hill, LEFT] = extent[hill, RIGHT] = hills.summit[hill]
            extent[hill, TOP] = extent[hill, BOTTOM] = y
    hill_order, hill_bounds = _bucket(hills.height)
    pair_order, pair_bounds = _bucket(pair_levels)
    ridge_order, ridge_bounds = _bucket(ridge_levels)
    found = np.empty((4 * size, 6), np.int32)
    count = alive = 0
    for level in range(LEVELS - 1, 0, -1):
        for at in range(hill_bounds[level], hill_bounds[level + 1]):
            roots[alive] = hill_order[at]
            alive += 1
        for at in range(pair_bounds[level], pair_bounds[level + 1]):
            one, other = _root(link, pairs[pair_order[at], 0]), _root(link, pairs[pair_order[at], 1])
            if one == other:
                continue
            root, joined = min(one, other), max(one, other)
            link[joined] = root
            extent[root, LEFT] = min(extent[root, LEFT], extent[joined, LEFT])
            extent[root, RIGHT] = max(extent[root, RIGHT], extent[joined, RIGHT])
            extent[root, BOTTOM] = max(extent[root, BOTTOM], extent[joined, BOTTOM])
        for at in range(ridge_bounds[level], ridge_bounds[level + 1]):
            root, x = _root(link, ridges[ridge_order[at], 0]), ridges[ridge_order[at], 1]
            extent[root, LEFT], extent[root, RIGHT] = min(extent[root, LEFT], x), max(extent[root, RIGHT], x)

        before, alive = alive, 0
        for at in range(before):
            roots[alive] = root = roots[at]
            alive += link[root] == root
        if count + alive > len(found):
            found = _doubled(found)
        for at in range(alive):
            for side in range(4):
                found[count, side] = extent[roots[at], side]
            found[count, LEVEL], found[count, ENTRY] = level, hills.summit[roots[at]]
            count += 1
    return found[:count]


def components(image: np.ndarray, *, diagonal: bool) -> np.ndarray:
    """A row for each component at each level of a uint8 image, from level 255 down to 1.

    Components are 8-connected with `diagonal`, and else 4-connected.
    """
    hills = _find_hills(image)
    return _merge(hills, *_link_hills(image, hills, int(diagonal)), *_find_ridges(image, hills))
