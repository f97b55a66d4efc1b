"""The attention-based dropout layer (Choe and Shim, CVPR 2019). It acts only in training.

With a the channels' mean, features are multiplied by [a < gamma max a] at the drop rate, and else by sigmoid(a).
"""

from functools import partial

import torch
from torch import Tensor, nn

from weakloc.methods import cam
from weakloc.methods.base import Setup
from weakloc.methods.classifier import module_of
from weakloc.plan.fields import Share


class Options(cam.Options):
    after: list[str] = ["layer3.0", "layer4.0", "layer4"]  # modules of the backbone; these are a ResNet's
    drop_rate: Share = 0.75
    gamma: Share = 0.9


class Network(cam.Network):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        for name in options.after:
            module_of(self, name).register_forward_hook(partial(_in_training, options))


def attended(features: Tensor, drops: bool, gamma: float) -> Tensor:
    attention = features.mean(1, keepdim=True)
    return features * (attention < gamma * attention.amax((2, 3), keepdim=True) if drops else attention.sigmoid())


def _in_training(options: Options, module: nn.Module, inputs: object, output: Tensor) -> Tensor:
    return attended(output, bool(torch.rand(()) < options.drop_rate), options.gamma) if module.training else output
