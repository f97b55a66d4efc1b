"""What OpenCV's border following finds in {map > cut}, for all 255 cuts, while following hardly any border.

Boxes here are as the field's evaluators make them: (x, y, x + w, y + h) of the contour's rectangle.
"""

import numpy as np

from weakloc.metrics.component_tree import BOTTOM, ENTRY, LEFT, LEVEL, LEVELS, RIGHT, TOP, components, kernel

CUTS = LEVELS - 1
# The eight neighbours, clockwise from the right.
STEP_X = np.array([1, 1, 0, -1, -1, -1, 0, 1])
STEP_Y = np.array([0, 1, 1, 1, 0, -1, -1, -1])


@kernel
def _doubled_area(padded: np.ndarray, level: int, x: int, y: int) -> int:
    """Twice the area of the polygon through a component's outer border pixels, by the shoelace formula.

    (x, y) is in the first run of its top row. The component has more than one pixel.
    """
    while padded[y, x - 1] >= level:
        x -= 1
    start_x, start_y, opening = x, y, -1
    area = heading = 0
    while True:
        while padded[np.uintp(y + STEP_Y[heading]), np.uintp(x + STEP_X[heading])] < level:
            heading = (heading + 1) & 7
        if x == start_x and y == start_y:
            if heading == opening:
                break
            if opening < 0:
                opening = heading
        area += x * STEP_Y[heading] - y * STEP_X[heading]
        x, y = x + STEP_X[heading], y + STEP_Y[heading]
        heading = ((heading | 1) + 6) & 7  # just past the last neighbour that was seen to be background
    return area


@kernel
def _most_area(found: np.ndarray, at: int) -> int:
    """No polygon's doubled area exceeds that of its extent."""
    return 2 * (found[at, RIGHT] - found[at, LEFT]) * (found[at, BOTTOM] - found[at, TOP])


@kernel
def _largest(padded: np.ndarray, found: np.ndarray) -> np.ndarray:
    """At each cut, the row of the component with the largest polygon, or -1.

    The largest area only grows as the level falls. A component whose extent is smaller than an area that
    has been measured cannot win, and if only one can, no border is followed.
    """
    winners = np.empty(CUTS, np.intp)
    least = start = 0
    for level in range(CUTS, 0, -1):
        stop, widest, rivals = start, start, -1
        while stop < len(found) and found[stop, LEVEL] == level:
            rivals += _most_area(found, stop) >= least
            if _most_area(found, stop) > _most_area(found, widest):
                widest = stop
            stop += 1
        winners[level - 1] = widest if stop > start else -1
        best = -1
        for turn in range(stop - start if rivals > 0 else 0):
            at = start + (widest - start + turn) % (stop - start)  # the widest first: it rules out most others
            most = _most_area(found, at)
            if most >= least:
                x, y = np.intp(found[at, ENTRY]), np.intp(found[at, TOP])
                area = _doubled_area(padded, level, x + 1, y + 1) if most else 0
                rank = area * padded.size + y * padded.shape[1] + x  # on a tie, the one that starts last wins
                if rank > best:
                    best, least, winners[level - 1] = rank, max(least, area), at
        start = stop
    return winners


@kernel
def _boxes(foreground: np.ndarray, background: np.ndarray, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The cut and the box of each component, in their order, and then of each hole."""
    most = len(foreground) + len(background)
    cuts, boxes = np.empty(most, np.int32), np.empty((most, 4), np.int32)
    count = 0
    # A hole's contour runs on the foreground pixels around it, hence the margin.
    for found, hole in ((foreground, 0), (background, 1)):
        for at in range(len(found)):
            left, top, right, bottom = found[at, LEFT], found[at, TOP], found[at, RIGHT], found[at, BOTTOM]
            if not hole or (left > 0 and top > 0 and right < columns - 1 and bottom < rows - 1):
                cuts[count] = CUTS - found[at, LEVEL] if hole else found[at, LEVEL] - 1
                boxes[count, 0], boxes[count, 1] = left - hole, top - hole
                boxes[count, 2], boxes[count, 3] = right + 1 + hole, bottom + 1 + hole
                count += 1
    return cuts[:count], boxes[:count]


def sweep(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The contours of a uint8 map at every cut.

    Returns the largest contour's box per cut (255 x 4, with -1 where the mask is empty), then the cut and
    the box of every contour, holes included.
    """
    image = np.array(image, np.uint8, order="C")
    rows, columns = image.shape
    foreground = components(image, diagonal=True)
    cuts, boxes = _boxes(foreground, components(~image, diagonal=False), rows, columns)
    padded = np.zeros((rows + 2, columns + 2), np.uint8)
    padded[1:-1, 1:-1] = image
    largest = np.full((CUTS, 4), -1, np.int32)
    peak = foreground[0, LEVEL] if len(foreground) else 0
    largest[:peak] = boxes.take(_largest(padded, foreground)[:peak], 0)
    return largest, cuts, boxes
