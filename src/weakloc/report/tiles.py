"""What the figures made of small pictures share."""

import re
import textwrap

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from weakloc.metrics.protocols import protocol_named
from weakloc.plan.jobs import TableRow
from weakloc.report import style

OUTLINE = [withStroke(linewidth=2.4, foreground="black")]
INCHES = 1.2


def grid(lines: int, columns: int, captions: float) -> tuple[Figure, np.ndarray]:
    """`captions` is the height of all text between the lines, in inches."""
    figure = Figure(figsize=(INCHES * columns + 0.5, INCHES * lines + captions + 0.5))
    cells = figure.subplots(lines, columns, squeeze=False)
    for axes in cells.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    return figure, cells


def heat(axes: Axes, photo: np.ndarray, scores: np.ndarray, protocol: str) -> None:
    """Over a square photo, resized as the protocol does, so that what is seen is what was scored."""
    axes.imshow(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cmap="gray", vmin=0, vmax=255)
    axes.imshow(protocol_named(protocol).normalize(scores, len(photo)), cmap=style.HEAT, alpha=0.5, vmin=0, vmax=1)


def box(axes: Axes, corners: np.ndarray, colour: str) -> None:
    x0, y0, x1, y1 = corners
    line = {"fill": False, "color": colour, "linewidth": 1.3, "path_effects": OUTLINE, "clip_on": False}
    axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0)).set(**line)


def caption(text: str, lines: int = 2) -> str:
    return textwrap.fill(text.replace("_", " "), 22, max_lines=lines)


def row_label(row: TableRow) -> str:
    return "\n".join(
        textwrap.fill(part, 22) for part in re.sub(r"_patch\d+", "", style.row_name(row, "\n")).split("\n")
    )
