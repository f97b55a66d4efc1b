"""Maps and boxes over the photos: a line per method and a column per image, or the other way round."""

import textwrap
from typing import Any, Literal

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
    columns: Literal["images", "methods"] = "images"
    boxes: bool = True


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups = list(style.by_dataset(rows).values())
    strips, by_method = sum(len(group) + 1 for group in groups), options.columns == "methods"
    shape = (options.images, strips) if by_method else (strips, options.images)
    figure = Figure(figsize=(1.2 * shape[1] + 0.5, 1.2 * shape[0] + 0.3 * (1 if by_method else len(groups)) + 0.5))
    grid = figure.subplots(*shape, squeeze=False)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[], frame_on=False)
    remaining = iter(grid.T if by_method else grid)
    name_method, name_class = (Axes.set_title, Axes.set_ylabel) if by_method else (Axes.set_ylabel, Axes.set_title)
    for group in groups:
        pack, _ = open_images(group[0].images)
        for index, row in enumerate(group):
            scores, maps = Scores.load(row.scores[0]), Maps.load(row.maps[0])
            picked = np.random.default_rng(options.seed).permutation(len(scores))[: options.images]
            examples = [{name: values[at] for name, values in scores.outcomes.items()} for at in picked]
            if index == 0:
                for axes, found in zip(next(remaining), examples, strict=False):
                    axes.imshow(squash(pack.content(found["row"]), row.scoring.frame))
                    name_class(axes, textwrap.fill(pack.classes[found["label"]], 20, max_lines=2), fontsize=7)
            for axes, found in zip(strip := next(remaining), examples, strict=False):
                _heat(axes, pack, row, maps, found)
                if options.boxes:
                    _boxes(axes, pack, row, found)
            parts = style.row_name(row, "\n").split("\n")
            name_method(strip[0], "\n".join(textwrap.fill(part, 22) for part in parts), fontsize=7)
    if options.boxes:
        boxes = {"True box": style.TRUE_BOX, "Predicted box, from the true class's map": style.PREDICTED_BOX}
        handles = [Line2D([], [], color=colour, path_effects=OUTLINE, label=label) for label, colour in boxes.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def _heat(axes: Axes, pack: Pack, row: TableRow, maps: Maps, found: dict[str, Any]) -> None:
    """In the protocol's frame, so that what is seen is what was scored."""
    frame = row.scoring.frame
    grey = cv2.cvtColor(squash(pack.content(found["row"]), frame), cv2.COLOR_RGB2GRAY)
    axes.imshow(grey, cmap="gray", vmin=0, vmax=255)
    heat = protocol_named(row.scoring.protocol).normalize(maps.of(found["position"], found["label"]), frame)
    axes.imshow(heat, cmap=style.HEAT, alpha=0.5, vmin=0, vmax=1)


def _boxes(axes: Axes, pack: Pack, row: TableRow, found: dict[str, Any]) -> None:
    protocol, frame, size = protocol_named(row.scoring.protocol), row.scoring.frame, pack.size(found["row"])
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
