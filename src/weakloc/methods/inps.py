"""Intra-class part swapping (Zhang, Huang and Liu, WACV 2021), as reconstructed in docs/methods/inps.md.

Two images of one class exchange the rectangles that the network attends to, so their label stays true. A rectangle
encloses M >= delta, where M is the true class's map from either head, scaled to [0, 1], and delta ~ Beta(alpha, beta).
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from weakloc.data.packed import Pack
from weakloc.errors import WeaklocError
from weakloc.methods import mixing, rectangles
from weakloc.methods.base import Setup

MapOptions = mixing.MapOptions
SMALLEST_SIDE = 2  # pixels


class Options(mixing.Options):
    mid_head: bool = True  # without it, every box comes from the high-level head
    alpha: PositiveFloat = 1
    beta: PositiveFloat = 1
    partners: Literal["same", "any"] = "same"  # with a partner of any class, labels are mixed by area
    # Around all attended pixels, or the largest region of them, or CutMix's with an area from Beta(alpha, beta).
    boxes: Literal["attended", "largest", "random"] = "attended"


class Network(mixing.MixingNetwork):
    """Images 2i and 2i + 1 of a batch are a pair."""

    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.options = options
        self.same_class = options.partners == "same"
        self.groups = self.labels

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        self.groups = self.labels
        if self.multi_label:  # a swap keeps the labels true only if the images have all of them in common
            self.groups = np.unique(np.packbits(pack.presence(rows), 1), axis=0, return_inverse=True)[1].ravel()

    def order(self, rng: np.random.Generator, epoch: int) -> np.ndarray:
        return paired_order(self.groups, rng) if self.same_class else super().order(rng, epoch)

    def draw_partners(self, count: int) -> Tensor:
        """Pairs come in random order, so swapping the first ones is fair, and only they need maps."""
        if count % 2:
            raise WeaklocError(f"InPS trains on pairs of images, so train.batch must be even, not {count}")
        pairs = int(self.probability * (count // 2) + torch.rand((), dtype=torch.float64))  # rounds without bias
        return torch.arange(2 * pairs) ^ 1

    def mix(self, images: Tensor, present: Tensor, partners: Tensor) -> mixing.Mixed:
        boxes = self.draw_boxes(images, present)
        usable = rectangles.sides(boxes).amin(1) >= SMALLEST_SIDE
        boxes = boxes * (usable & usable[partners])[:, None]
        swapped = rectangles.paste(images, boxes, images[partners], boxes[partners])
        kept = images.new_ones(len(images)) if self.same_class else 1 - rectangles.area_shares(boxes, images.shape[-1])
        return mixing.Mixed(swapped, kept, boxes)

    def draw_boxes(self, images: Tensor, present: Tensor) -> Tensor:
        count, side, options = len(images), images.shape[-1], self.options
        deltas = mixing.draw_beta(options.alpha, options.beta, count)
        if options.boxes == "random":
            return mixing.sent(rectangles.random_boxes(deltas, side), images)
        deltas, largest = mixing.sent(deltas, images), options.boxes == "largest"
        pool = [rectangles.attended_boxes(maps, deltas, side, largest) for maps in self.attention(images, present)]
        # One head for a pair, so that its two boxes mean the same kind of thing.
        heads = mixing.sent(torch.randint(len(pool), (count // 2,)).repeat_interleave(2), images)
        return torch.stack(pool)[heads, torch.arange(count, device=images.device)]

    @torch.no_grad()
    def attention(self, images: Tensor, present: Tensor) -> list[Tensor]:
        """Each head's B x h x w maps, summed over an image's labels. Batch statistics are neither used nor changed."""
        training = self.training
        levels = self.eval().levels(images)
        self.train(training)
        maps = [torch.einsum("bk,bkhw->bhw", present.float() @ weight, features) for features, weight in levels]
        # Autocast would hand the weights that it cast here, without gradients, to the pass that needs them.
        torch.clear_autocast_cache()
        return maps


def paired_order(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every position, next to another of its group. A group of odd size has one member twice."""
    shuffled = rng.permutation(len(groups))
    members = shuffled[groups[shuffled].argsort(kind="stable")]
    _, starts, sizes = np.unique(groups[members], return_index=True, return_counts=True)
    odd = sizes % 2 == 1
    return rng.permutation(np.insert(members, (starts + sizes)[odd], members[starts[odd]]).reshape(-1, 2)).ravel()
