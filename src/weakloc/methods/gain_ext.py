"""GAIN with extra supervision: a few annotated images join each step, and add lambda mean_c (N_c - H_c)^2.

H is the class's mask, or its filled boxes. The mean is over the pixels that are not void.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from weakloc.data.images import resize_indices
from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.data.records import VOID
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods import gain
from weakloc.methods.base import Setup


class Options(gain.Options):
    annotation: Literal["masks", "boxes"] = "masks"
    annotated: PositiveInt | None = None  # how many images; all that have one, unless given. Fewer are a subset of more
    among: str | None = None  # a split that they must also be in
    per_step: PositiveInt = 1  # in each pass of each process
    weight: NonNegativeFloat = 10  # lambda
    outside_only: bool = False  # charge N (1 - H) instead, since an object does not fill its box
    mirror: bool = True

    @property
    def supervision(self) -> str:
        return f"{self.annotated} {self.annotation}" if self.annotated else self.annotation


class Network(gain.Network):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.size = setup.size

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        """Keeps the annotated images on the device, with a target for each of their classes."""
        super().prepare(pack, rows, reads)
        chosen = annotated_rows(pack, rows, self.options)
        pairs = np.argwhere(present := pack.presence(chosen))
        region = pack.object_mask if self.options.annotation == "masks" else pack.box_mask
        targets = [resize_indices(region(chosen[at], label).astype(np.uint8), (self.size,) * 2) for at, label in pairs]
        pixels = ResizedImages(pack, chosen, self.size, None)[np.arange(len(chosen))]
        chances = 1 / present.sum(1)[pairs[:, 0]]  # each image is drawn equally often
        self.pixels, self.pairs, self.targets, self.chances = (
            torch.from_numpy(array).to(self.mean.device)
            for array in (pixels, pairs, np.stack(targets), np.float32(chances))
        )

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        drawn = torch.multinomial(self.chances, self.options.per_step, replacement=True)
        (images, labels), targets = self.pairs[drawn].T, self.targets[drawn]
        pixels = self.pixels[images]
        if self.options.mirror and torch.rand(()) < 0.5:
            pixels, targets = pixels.flip(2), targets.flip(2)
        features, extra = self.features(torch.cat([batch.images, self.normalize(pixels)])).split(
            [len(batch.images), len(drawn)]
        )
        terms = self.guided(batch, features)
        guidance = extra_loss(self.attention(extra, labels, targets.shape[1:]), targets, self.options.outside_only)
        return terms | {"loss": terms["loss"] + self.options.weight * guidance, "extra": guidance}


def extra_loss(attention: Tensor, targets: Tensor, outside_only: bool) -> Tensor:
    valid, inside = targets != VOID, (targets == 1).float()
    errors = attention * (1 - inside) if outside_only else (attention - inside).square()
    return ((errors * valid).sum((1, 2)) / valid.sum((1, 2)).clamp(min=1)).mean()


def annotated_rows(pack: Pack, rows: np.ndarray, options: Options) -> np.ndarray:
    """Only training images, and the same ones at every seed."""
    candidates = np.intersect1d(rows, pack.split(options.among)) if options.among else rows
    candidates = candidates[(pack.has_mask if options.annotation == "masks" else pack.has_boxes)(candidates)]
    candidates = candidates[pack.presence(candidates).any(1)]
    if len(candidates) < (options.annotated or 1):
        raise WeaklocError(
            f"{options.annotated or 'some'} training images need {options.annotation}, "
            f"but only {len(candidates)} of {pack.title} have them"
        )
    return np.random.default_rng(0).permutation(candidates)[: options.annotated]
