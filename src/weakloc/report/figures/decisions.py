"""What classifiers answer, and where they look: a column per image, and for each split a line per method."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import PositiveInt
from scipy.special import expit

from weakloc.data.images import squash
from weakloc.data.packed import Pack, open_images
from weakloc.errors import WeaklocError
from weakloc.localization.maps import Maps
from weakloc.plan.jobs import Images, TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style, tiles


class Options(Strict):
    images: PositiveInt = 6  # for each split, drawn at random and never by their score
    seed: int = 0
    of_class: str | None = None  # the map of this class, where it is present or predicted; else of the first label
    only_with_it: bool = False
    predicted: bool = False  # the map of the most likely class instead
    boxes: bool = False


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups: dict[Images, list[TableRow]] = {}
    for row in rows:
        groups.setdefault(row.images, []).append(row)
    lines = sum(1 + len(group) for group in groups.values())
    figure, grid = tiles.grid(lines, options.images, captions=0.2 * lines + 0.2 * len(groups))
    remaining = iter(grid)
    for images, group in groups.items():
        pack, packed = open_images(images)
        picked, labels = _picked(pack, packed, options)
        photos = [squash(pack.content(packed[at]), group[0].scoring.frame) for at in picked]
        for axes, photo, at, label in zip(strip := next(remaining), photos, picked, labels, strict=False):
            axes.imshow(photo)
            truth = ("" if label in pack.labels(packed[at]) else "no ") + pack.classes[label]
            axes.set_title(
                tiles.caption(f"{pack.notes['texts'][packed[at]]} {truth}" if "texts" in pack.notes else truth, 3),
                fontsize=7,
            )
            for corners in pack.boxes(packed[at], label) if options.boxes else ():
                tiles.box(axes, corners * len(photo) / np.tile(pack.size(packed[at]), 2), style.TRUE_BOX)
        strip[0].set_ylabel(f"{group[0].dataset}\n{images.split}", fontsize=7)
        for row in group:
            maps = Maps.load(row.maps[0])
            for axes, photo, at, label in zip(strip := next(remaining), photos, picked, labels, strict=False):
                _answer(axes, photo, maps, at, label, pack, options)
            strip[0].set_ylabel(tiles.row_label(row), fontsize=7)
    return figure


def _picked(pack: Pack, rows: np.ndarray, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Positions, and the class that each is about."""
    present, order = pack.presence(rows), np.random.default_rng(options.seed).permutation(len(rows))
    if options.of_class is None:
        picked = order[present[order].any(1)][: options.images]
        return picked, present[picked].argmax(1)
    label = pack.label_of(options.of_class, "class in `of_class`")
    picked = (order[present[order, label]] if options.only_with_it else order)[: options.images]
    return picked, np.full(len(picked), label)


def _answer(axes: Axes, photo: np.ndarray, maps: Maps, at: int, label: int, pack: Pack, options: Options) -> None:
    if maps.logits is None:
        raise WeaklocError(f"{maps.header['run']['name']} does not classify. Leave it out of the figure's `rows`")
    best, several = maps.best(at)[0], (pack.sole_labels(maps.rows) < 0).any()
    shown = best if options.predicted else label
    chance = expit(maps.logits[at, shown])
    if shown in maps.at(at)[0] and (options.only_with_it or not options.of_class or chance > 0.5):
        tiles.heat(axes, photo, maps.of(at, shown), "ts_cam")
    else:
        axes.imshow(photo.mean(2), cmap="gray", vmin=0, vmax=255)
    axes.set_xlabel(
        tiles.caption(f"{pack.classes[shown]}: {chance:.2f}" if several else f"says {pack.classes[best]}", 1),
        fontsize=6,
        labelpad=1,
    )
