"""Mixed images side by side: what each augmentation makes of the same photo, with the weights of its labels."""

import textwrap

import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import PositiveInt

from weakloc.data.packed import Pack, open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods.mixing import MixingNetwork
from weakloc.models import checkpoint
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import style, tiles

PHOTOS = ["Photo", "Same class", "Other class"]
PHOTO, CLASSMATE, STRANGER = range(3)


class Options(Strict):
    images: PositiveInt = 4  # for each dataset, drawn at random
    seed: int = 0


def draw(rows: list[TableRow], options: Options) -> Figure:
    groups = list(style.by_dataset(rows).values())
    columns, lines = len(PHOTOS) + max(map(len, groups)), options.images * len(groups)
    figure, grid = tiles.grid(lines, columns, captions=0.25 * lines + 0.2)
    for group, block in zip(groups, np.split(grid, len(groups)), strict=True):
        pack, split = open_images(group[0].images)
        examples = _examples(pack, split, options)
        for axes, title in zip(block[0], PHOTOS + [style.row_name(row, "\n") for row in group], strict=False):
            axes.set_title(title)
        for line, example in zip(block, examples, strict=True):
            photos = ResizedImages(pack, example, group[0].scoring.frame, None)[np.arange(len(PHOTOS))]
            for axes, photo, label in zip(line, photos, pack.sole_labels(example), strict=False):
                axes.imshow(photo)
                axes.set_xlabel(textwrap.fill(pack.classes[label], 22, max_lines=2), fontsize=6)
        for row, column in zip(group, block.T[len(PHOTOS) :], strict=False):
            _mixed_column(column, row, pack, examples, options.seed)
    return figure


def _examples(pack: Pack, rows: np.ndarray, options: Options) -> np.ndarray:
    """images x 3 rows of the pack, in the order of PHOTOS."""
    rng, labels = np.random.default_rng(options.seed), pack.sole_labels(rows)
    classes, sizes = np.unique(labels[labels >= 0], return_counts=True)
    if len(classes) < 2 or sizes.max() < 2:
        raise WeaklocError(f"a figure of mixed images needs two photos of one class and one of another in {pack.title}")
    chosen = np.resize(rng.permutation(classes[sizes > 1]), options.images)
    pairs = [rng.choice(rows[labels == label], 2, replace=False) for label in chosen]
    return np.column_stack([pairs, [rng.choice(rows[(labels != label) & (labels >= 0)]) for label in chosen]])


def _mixed_column(column: np.ndarray, row: TableRow, pack: Pack, examples: np.ndarray, seed: int) -> None:
    network, header = checkpoint.load(row.checkpoints[0])
    if not isinstance(network, MixingNetwork):
        raise WeaklocError(f"{style.row_name(row)} mixes no images. Leave it out of the figure's `rows`")
    torch.manual_seed(seed)
    for axes, example in zip(column, examples, strict=True):
        pair = example[[PHOTO, CLASSMATE if network.same_class else STRANGER]]
        pixels = ResizedImages(pack, pair, header["recipe"]["size"], None)[np.arange(2)]
        images, present = network.normalize(torch.from_numpy(pixels)), torch.from_numpy(pack.presence(pair))
        mixed = network.mix(images, present, torch.tensor([1, 0]))
        axes.imshow((mixed.images[0].permute(1, 2, 0) * network.std + network.mean).clamp(0, 1).numpy())
        kept = float(mixed.kept[0])
        axes.set_xlabel("Label unchanged" if kept == 1 else f"{kept:.2f} own, {1 - kept:.2f} other", fontsize=6)
        if mixed.boxes is not None:
            tiles.box(axes, mixed.boxes[0].numpy() - 0.5, style.PREDICTED_BOX)
