"""Cutout (DeVries and Taylor, 2017): a box is set to 0 after normalization, and the label stays."""

import torch
from torch import Tensor

from weakloc.methods import mixing, rectangles
from weakloc.methods.base import Setup
from weakloc.plan.fields import Share

MapOptions = mixing.MapOptions


class Options(mixing.Options):
    probability: Share = 1
    side: Share = 0.5  # a batch has one box. Before clipping, it has this share of the image's side


class Network(mixing.MixingNetwork):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.area = options.side**2

    def mix(self, images: Tensor, present: Tensor, partners: Tensor) -> mixing.Mixed:
        count, side = len(images), images.shape[-1]
        box = mixing.sent(rectangles.random_boxes(torch.tensor([self.area]), side), images)
        erased = images.masked_fill(rectangles.filled(box, side), 0)
        return mixing.Mixed(erased, images.new_ones(count), box.expand(count, 4))
