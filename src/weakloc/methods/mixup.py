"""Mixup (Zhang et al., ICLR 2018): lambda I + (1 - lambda) I', with the labels mixed alike."""

from pydantic import PositiveFloat
from torch import Tensor

from weakloc.methods import mixing
from weakloc.methods.base import Setup

MapOptions = mixing.MapOptions


class Options(mixing.Options):
    alpha: PositiveFloat = 1  # a batch has one lambda, from Beta(alpha, alpha)


class Network(mixing.MixingNetwork):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.alpha = options.alpha

    def mix(self, images: Tensor, present: Tensor, partners: Tensor) -> mixing.Mixed:
        kept = mixing.sent(mixing.draw_beta(self.alpha, self.alpha, 1), images)
        return mixing.Mixed(images[partners].lerp(images, kept), kept.expand(len(images)))
