"""Maps and boxes over the photos: a line per method and a column per image, or the other way round."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pydantic import PositiveInt

from weakloc.data.images import squash
from weakloc.data.packed import Pack, open_images
from weakloc.localization.maps import Maps
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style, tiles
from weakloc.report.truth import true_boxes


class Options(Strict):
    images: PositiveInt = 6  # for each dataset, drawn at random and never by their score
    seed: int = 0
    columns: Literal["images", "methods"] = "images"
    boxes: bool = True


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups = list(style.by_dataset(rows).values())
    strips, by_method = sum(len(group) + 1 for group in groups), options.columns == "methods"
    shape = (options.images, strips) if by_method else (strips, options.images)
    figure, grid = tiles.grid(*shape, captions=0.3 * (1 if by_method else len(groups)))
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
                    name_class(axes, tiles.caption(pack.classes[found["label"]]), fontsize=7)
            for axes, found in zip(strip := next(remaining), examples, strict=False):
                scored = maps.of(found["position"], found["label"])
                tiles.heat(axes, squash(pack.content(found["row"]), row.scoring.frame), scored, row.scoring.drawn_as)
                if options.boxes:
                    _boxes(axes, pack, row, found)
            name_method(strip[0], tiles.row_label(row), fontsize=7)
    if options.boxes:
        boxes = {"True box": style.TRUE_BOX, "Predicted box, from the true class's map": style.PREDICTED_BOX}
        handles = [
            Line2D([], [], color=colour, path_effects=tiles.OUTLINE, label=label) for label, colour in boxes.items()
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def _boxes(axes: Axes, pack: Pack, row: TableRow, found: dict[str, Any]) -> None:
    for box in true_boxes(pack, row.scoring, found):
        tiles.box(axes, box, style.TRUE_BOX)
    if "box" in found:
        tiles.box(axes, found["box"], style.PREDICTED_BOX)
        backing = {"facecolor": "black", "alpha": 0.6, "pad": 1.5, "linewidth": 0}
        axes.text(
            0.04, 0.05, f"IoU {found['iou']:.2f}", transform=axes.transAxes, color="white", fontsize=6, bbox=backing
        )
