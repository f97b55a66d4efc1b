"""Class-specific units: for a few classes, the units that they weigh most, on the images that excite each most.

An image is dimmed where the unit is below a fifth of its peak there.
"""

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure
from pydantic import PositiveInt

from weakloc.data.loading import plain_batches
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods import cam
from weakloc.models import checkpoint
from weakloc.plan.jobs import TableRow
from weakloc.plan.strict import Strict
from weakloc.report import tiles


class Options(Strict):
    classes: PositiveInt = 3  # drawn at random
    units: PositiveInt = 3
    images: PositiveInt = 6
    searched: PositiveInt = 5000  # images, drawn at random
    seed: int = 0


def draw(rows: list[TableRow], options: Options) -> Figure:
    network, header = checkpoint.load(rows[0].checkpoints[0])
    if not isinstance(network, cam.Network) or header["recipe"]["options"].get("dense"):
        raise WeaklocError(f"{header['run']['name']} has no classifier on pooled units to rank them by")
    (pack, packed), rng = open_images(rows[0].images), np.random.default_rng(options.seed)
    images = ResizedImages(pack, rng.permutation(packed)[: options.searched], header["recipe"]["size"], None)
    labels = rng.permutation(len(pack.classes))[: options.classes]
    units = network.head.weight[labels].topk(options.units).indices.flatten()
    with torch.no_grad():
        batches = plain_batches(images, 16, torch.device("cpu"))
        found = torch.cat([network.features(network.normalize(pixels))[:, units] for pixels, _ in batches]).numpy()
    figure, grid = tiles.grid(len(units), options.images, captions=0)
    for line, label, unit, maps in zip(grid, labels.repeat(options.units), units, found.swapaxes(0, 1), strict=True):
        line[0].set_ylabel(f"{tiles.caption(pack.classes[label])}\nunit {unit}", fontsize=7)
        strongest = np.argsort(-maps.max((1, 2)), kind="stable")[: options.images]
        for axes, photo, scores in zip(line, images[strongest], maps[strongest], strict=False):
            active = cv2.resize(scores, photo.shape[:2]) > 0.2 * scores.max()
            axes.imshow(np.where(active[..., None], photo, photo // 4))
    return figure
