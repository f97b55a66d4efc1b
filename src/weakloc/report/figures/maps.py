"""Maps and boxes over the photos: a line per method, a column per image."""

import textwrap

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from pydantic import PositiveInt

from weakloc.data.images import squash
from weakloc.data.packed import Pack, open_images
from weakloc.localization.maps import Maps
from weakloc.metrics.protocols import protocol_named
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style

OUTLINE = [withStroke(linewidth=2.4, foreground="black")]


class Options(Strict):
    images: PositiveInt = 6  # for each dataset, drawn at random and never by their score
    seed: int = 0


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups = list(style.by_dataset(rows).values())
    lines = sum(len(group) + 1 for group in groups)
    figure = Figure(figsize=(1.2 * options.images + 0.5, 1.2 * lines + 0.3 * len(groups) + 0.5))
    grid = figure.subplots(lines, options.images, squeeze=False)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    remaining = iter(grid)
    for group in groups:
        pack, _ = open_images(group[0].images)
        for index, row in enumerate(group):
            scores, maps = Scores.load(row.scores[0]), Maps.load(row.maps[0])
            picked = np.random.default_rng(options.seed).permutation(len(scores))[: options.images]
            if index == 0:
                for axes, at in zip(next(remaining), picked, strict=False):
                    _photo(axes, pack, row, scores, at)
            for axes, at in zip(line := next(remaining), picked, strict=False):
                _overlay(axes, pack, row, scores, maps, at)
            line[0].set_ylabel(
                "\n".join(textwrap.fill(part, 22) for part in style.row_name(row, "\n").split("\n")), fontsize=7
            )
    boxes = {"True box": style.TRUE_BOX, "Predicted box, from the true class's map": style.PREDICTED_BOX}
    handles = [Line2D([], [], color=colour, path_effects=OUTLINE, label=label) for label, colour in boxes.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def _photo(axes: Axes, pack: Pack, row: TableRow, scores: Scores, at: int) -> None:
    axes.imshow(squash(pack.content(scores.outcomes["row"][at]), row.scoring.frame))
    axes.set_title(textwrap.fill(pack.classes[scores.outcomes["label"][at]], 20, max_lines=2), fontsize=7)


def _overlay(axes: Axes, pack: Pack, row: TableRow, scores: Scores, maps: Maps, at: int) -> None:
    """In the protocol's frame, so that what is seen is what was scored."""
    found = {name: values[at] for name, values in scores.outcomes.items()}
    protocol, frame, size = protocol_named(row.scoring.protocol), row.scoring.frame, pack.size(found["row"])
    grey = cv2.cvtColor(squash(pack.content(found["row"]), frame), cv2.COLOR_RGB2GRAY)
    axes.imshow(grey, cmap="gray", vmin=0, vmax=255)
    heat = protocol.normalize(maps.of(found["position"], found["label"]), frame)
    axes.imshow(heat, cmap=style.HEAT, alpha=0.5, vmin=0, vmax=1)
    corners = protocol.listed_corners(pack.boxes(found["row"], found["label"]), size, pack.far_corner)
    for box in protocol.true_boxes(corners, size, frame):
        _box(axes, box, style.TRUE_BOX)
    if "box" in found:
        _box(axes, found["box"], style.PREDICTED_BOX)
        backing = {"facecolor": "black", "alpha": 0.6, "pad": 1.5, "linewidth": 0}
        axes.text(
            0.04, 0.05, f"IoU {found['iou']:.2f}", transform=axes.transAxes, color="white", fontsize=6, bbox=backing
        )


def _box(axes: Axes, box: np.ndarray, colour: str) -> None:
    x0, y0, x1, y1 = box
    axes.add_patch(
        Rectangle(
            (x0, y0), x1 - x0, y1 - y0, fill=False, color=colour, linewidth=1.3, path_effects=OUTLINE, clip_on=False
        )
    )
