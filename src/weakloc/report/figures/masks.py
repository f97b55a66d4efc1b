"""Masks over the photos: a column per image; a line for the truth, and two for each method."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from pydantic import PositiveInt

from weakloc.data.images import squash
from weakloc.data.packed import open_images
from weakloc.data.records import VOID
from weakloc.errors import WeaklocError
from weakloc.metrics.protocols import resize_mask
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style, tiles
from weakloc.segmentation.masks import Masks

SIDE = 256


class Options(Strict):
    images: PositiveInt = 6  # for each dataset, drawn at random and never by their score
    seed: int = 0


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups = list(style.by_dataset([row for row in rows if row.masks]).values())
    if not groups:
        raise WeaklocError("a figure of masks needs rows under the protocol `voc`")
    lines = sum(2 + 2 * len(group) for group in groups)
    figure, grid = tiles.grid(lines, options.images, captions=0.5 * len(groups))
    first = 0
    for group in groups:
        pack, packed = open_images(group[0].images)
        stored = [(" ".join([row.method, row.variant]).strip(), Masks.load(row.masks[0])) for row in group]
        names = [
            "Photo",
            "Truth",
            *(f"{textwrap.fill(name, 22)}\n{way}" for name, _ in stored for way in ("no CRF", "CRF")),
        ]
        block, first = grid[first : first + len(names)], first + len(names)
        for axes, name in zip(block[:, 0], names, strict=True):
            axes.set_ylabel(name, fontsize=7)
        picked = np.random.default_rng(options.seed).permutation(len(packed))[: options.images]
        for column, at in zip(block.T, picked, strict=False):
            photo = squash(pack.content(packed[at]), SIDE)
            shown = [pack.mask(packed[at]), *(masks.labels(at, crf) for _, masks in stored for crf in (False, True))]
            # The truth's classes take the first colours, so that no column runs out of distinct ones.
            labels = [
                label for label in dict.fromkeys(np.concatenate([np.unique(one) for one in shown])) if 0 < label < VOID
            ]
            colours = dict(zip(labels, style.COLOURS * VOID, strict=False))
            column[0].imshow(photo)
            for axes, mask in zip(column[1:], shown, strict=True):
                axes.imshow(_tinted(photo, mask, colours))
            handles = [Patch(color=colour, label=pack.classes[label - 1]) for label, colour in colours.items()]
            column[0].legend(
                handles=handles,
                loc="lower center",
                bbox_to_anchor=(0.5, 1),
                fontsize=6,
                handlelength=1,
                borderaxespad=0.1,
                labelspacing=0.1,
            )
    return figure


def _tinted(photo: np.ndarray, mask: np.ndarray, colours: dict[int, str]) -> np.ndarray:
    """The background is dimmed, and void is white."""
    palette = np.zeros((256, 3))
    for label, colour in (colours | {VOID: "#FFFFFF"}).items():
        palette[label] = list(bytes.fromhex(colour[1:]))
    tint = palette[resize_mask(mask, SIDE)]
    return (0.7 * tint + 0.3 * photo.mean(2, keepdims=True)).astype(np.uint8)
