"""CutMix (Yun et al., ICCV 2019): a box is copied from the same place in I', and the labels are mixed by area."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

from weakloc.methods import mixing, rectangles
from weakloc.methods.base import Setup
from weakloc.plan.fields import Share

MapOptions = mixing.MapOptions


class Options(mixing.Options):
    probability: Share = 1
    alpha: PositiveFloat = 3  # a batch has one box. Before clipping, its share of the area is from Beta(alpha, alpha)


class Network(mixing.MixingNetwork):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.alpha = options.alpha

    def mix(self, images: Tensor, present: Tensor, partners: Tensor) -> mixing.Mixed:
        count, side = len(images), images.shape[-1]
        box = mixing.sent(rectangles.random_boxes(mixing.draw_beta(self.alpha, self.alpha, 1), side), images)
        mixed = torch.where(rectangles.filled(box, side), images[partners], images)
        return mixing.Mixed(mixed, 1 - rectangles.area_shares(box, side).expand(count), box.expand(count, 4))
