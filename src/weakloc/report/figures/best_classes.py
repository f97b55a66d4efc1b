"""One image's maps for its five most likely classes, from the first row."""

import numpy as np
from matplotlib.figure import Figure
from pydantic import PositiveInt
from scipy.special import softmax

from weakloc.data.images import squash
from weakloc.data.packed import open_images
from weakloc.localization.maps import BEST_CLASSES, Maps
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import tiles


class Options(Strict):
    images: PositiveInt = 3  # drawn at random
    seed: int = 0


def draw(rows: list[TableRow], options: Options) -> Figure:
    row, maps = rows[0], Maps.load(rows[0].maps[0])
    pack, packed = open_images(row.images)
    figure, grid = tiles.grid(options.images, 1 + BEST_CLASSES, captions=0.3 * options.images)
    for line, at in zip(grid, np.random.default_rng(options.seed).permutation(len(packed)), strict=False):
        line[0].imshow(photo := squash(pack.content(packed[at]), row.scoring.frame))
        line[0].set_title(
            tiles.caption(", ".join(pack.classes[label] for label in pack.labels(packed[at]))), fontsize=7
        )
        for axes, label in zip(line[1:], maps.best(at), strict=False):
            assert maps.logits is not None
            tiles.heat(axes, photo, maps.of(at, label), row.scoring.drawn_as)
            axes.set_title(
                f"{tiles.caption(pack.classes[label], 1)}\n{softmax(maps.logits[at])[label]:.3f}", fontsize=7
            )
    figure.supylabel(tiles.row_label(row).replace("\n", ", "), fontsize=7)
    return figure
