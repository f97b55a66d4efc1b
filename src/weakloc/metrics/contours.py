"""What OpenCV's border following finds in {map > cut}, for all 255 cuts, without following any border.

Boxes here are as the field's evaluators make them: (x, y, x + w, y + h) of the contour's rectangle.
"""

import numpy as np

from weakloc.metrics.component_tree import LEVELS, Tree, build_tree, kernel

CUTS = LEVELS - 1
TOP = LEVELS - 1


@kernel
def _escape_levels(background: Tree, rows: int, columns: int) -> np.ndarray:
    """For each background basin, the highest level at which it reaches the image's edge."""
    escape = np.empty(len(background.parent), np.int32)
    for b in range(len(escape)):
        level = background.birth[b]
        while (
            level > background.death[b]
            and min(background.left[b, level], background.top[b, level]) > 0
            and background.right[b, level] < columns - 1
            and background.bottom[b, level] < rows - 1
        ):
            level -= 1
        escape[b] = level if level > background.death[b] else min(level, escape[background.parent[b]])
    return escape


@kernel
def _fill_holes(image: np.ndarray, background: Tree, escape: np.ndarray) -> np.ndarray:
    """The map whose foreground at every cut is that of `image` with its holes filled."""
    filled, hills = image.copy(), background.hills
    for y in range(image.shape[0]):
        row = filled[y]
        for hill in range(hills.first[y], hills.first[y + 1]):
            if escape[background.basin[hill]] < hills.height[hill]:
                water = np.uint8(TOP - escape[background.basin[hill]])
                for x in range(np.uintp(hills.start[hill]), np.uintp(hills.stop[hill])):
                    row[x] = max(row[x], water)
    return filled


@kernel
def _doubled_areas(filled: np.ndarray, tree: Tree) -> np.ndarray:
    """Twice the area of the polygon through each component's border pixels, by basin and level.

    Without holes, a 2 x 2 window adds 1/2 once three of its pixels are set, and 1/2 more with the fourth.
    """
    area = np.zeros((len(tree.parent), LEVELS), np.int32)
    rows, columns = filled.shape
    third, fourth, hills = np.empty(columns, np.uint8), np.empty(columns, np.uint8), tree.hills
    for y in range(rows - 1):
        row, below = filled[y], filled[y + 1]
        for x in range(columns - 1):
            low_a, low_b = min(row[x], row[x + 1]), min(below[x], below[x + 1])
            high = min(max(row[x], row[x + 1]), max(below[x], below[x + 1]))
            third[x], fourth[x] = min(high, max(low_a, low_b)), min(low_a, low_b)
        # A hill starts with a rise, so the window that straddles two hills belongs to the second.
        for hill in range(hills.first[y], hills.first[y + 1]):
            gains = area[tree.basin[hill]]
            for window in range(np.uintp(max(hills.start[hill] - 1, 0)), np.uintp(hills.stop[hill] - 1)):
                gains[third[window]] += 1
                gains[fourth[window]] += 1
    for b in range(len(area) - 1, -1, -1):
        for level in range(tree.birth[b] - 1, max(tree.death[b], 0) - 1, -1):
            area[b, level] += area[b, level + 1]
        for level in range(tree.death[b] + 1):
            area[tree.parent[b], level] += area[b, level]
    return area


@kernel
def _put_box(box: np.ndarray, tree: Tree, b: int, level: int, margin: int) -> None:
    box[0], box[1] = tree.left[b, level] - margin, tree.top[b, level] - margin
    box[2], box[3] = tree.right[b, level] + 1 + margin, tree.bottom[b, level] + 1 + margin


@kernel
def _largest_boxes(filled: np.ndarray, tree: Tree) -> np.ndarray:
    area = _doubled_areas(filled, tree)
    boxes = np.empty((CUTS, 4), np.int32)
    boxes.fill(-1)
    best = np.zeros(CUTS, np.int64)
    for b in range(len(tree.parent)):
        for level in range(max(tree.death[b], 0) + 1, tree.birth[b] + 1):
            # On a tie in area, the component that starts last wins.
            rank = (np.int64(area[b, level]) << 32) + tree.opening[b, level] + 1
            if rank > best[level - 1]:
                best[level - 1] = rank
                _put_box(boxes[level - 1], tree, b, level, 0)
    return boxes


@kernel
def _all_boxes(foreground: Tree, background: Tree, escape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    most = 0
    for tree in (foreground, background):
        for b in range(len(tree.parent)):
            most += tree.birth[b] - tree.death[b]
    cuts, boxes = np.empty(most, np.int32), np.empty((most, 4), np.int32)
    count = 0
    for b in range(len(foreground.parent)):
        for level in range(max(foreground.death[b], 0) + 1, foreground.birth[b] + 1):
            cuts[count] = level - 1
            _put_box(boxes[count], foreground, b, level, 0)
            count += 1
    # A hole's contour runs on the foreground pixels around it, hence the margin.
    for b in range(len(background.parent)):
        for level in range(max(background.death[b], escape[b]) + 1, background.birth[b] + 1):
            cuts[count] = TOP - level
            _put_box(boxes[count], background, b, level, 1)
            count += 1
    return cuts[:count], boxes[:count]


def sweep(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The contours of a uint8 map at every cut.

    Returns the largest contour's box per cut (255 x 4, with -1 where the mask is empty), then the cut and
    the box of every contour, holes included.
    """
    image = np.array(image, np.uint8, order="C")
    background = build_tree(TOP - image, 0)
    escape = _escape_levels(background, *image.shape)
    foreground = build_tree(image, 1)
    filled = _fill_holes(image, background, escape)
    outlines = foreground if np.array_equal(filled, image) else build_tree(filled, 1)
    return _largest_boxes(filled, outlines), *_all_boxes(foreground, background, escape)
