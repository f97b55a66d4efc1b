"""For each scene, its most frequent objects beside its most informative ones.

An object is informative in an image if half of it lies where the predicted scene's map passes half of its maximum.
"""

from collections import Counter

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from pydantic import PositiveInt

from weakloc.data.packed import Pack, open_images
from weakloc.errors import WeaklocError
from weakloc.localization.maps import Maps
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style

SIDE = 112


class Options(Strict):
    objects: PositiveInt = 6


def draw(rows: list[TableRow], options: Options) -> Figure:
    (pack, packed), maps = open_images(rows[0].images), Maps.load(rows[0].maps[0])
    if "objects" not in pack.notes:
        raise WeaklocError(f"the images of {pack.title} have no outlined objects")
    figure = Figure(figsize=(6, 0.5 + (0.5 + 0.18 * options.objects) * len(pack.classes)))
    grid = figure.subplots(len(pack.classes), 2, squeeze=False, sharex=True)
    for label, line in enumerate(grid):
        positions = np.flatnonzero(pack.sole_labels(packed) == label)
        for axes, counts, kind in zip(line, counted(pack, maps, positions), ("frequent", "informative"), strict=True):
            top = counts.most_common(options.objects)
            axes.barh([name for name, _ in top], [count / len(positions) for _, count in top], color=style.COLOURS[0])
            axes.set(title=f"{pack.classes[label]}: {kind}", xlim=(0, 1), ylim=(options.objects - 0.5, -0.5))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel("Share of the scene's images", fontsize=8)
    return figure


def counted(pack: Pack, maps: Maps, positions: np.ndarray) -> tuple[Counter[str], Counter[str]]:
    """In how many of these images each object occurs, and in how many it is informative."""
    frequent: Counter[str] = Counter()
    informative: Counter[str] = Counter()
    for at in positions:
        scores = cv2.resize(maps.of(at, maps.best(at)[0]), (SIDE, SIDE))
        active, objects = scores > max(0, scores.max() / 2), pack.notes["objects"][pack.ids[maps.rows[at]]]
        frequent.update(sorted({name for name, _ in objects}))
        informative.update(sorted({name for name, outline in objects if _covered(outline, active)}))
    return frequent, informative


def _covered(outline: list[list[float]], active: np.ndarray) -> bool:
    inside = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [(np.array(outline) * SIDE).astype(np.int32)], (1,)) > 0
    return bool(inside.any() and active[inside].mean() >= 0.5)
