"""Hide-and-Seek (Singh and Lee, ICCV 2017): CAM, trained on images of which random squares are hidden."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from weakloc.data.loading import Batch
from weakloc.methods import cam
from weakloc.methods.base import Setup
from weakloc.plan.fields import Share


class Options(cam.Options):
    square: Share = 0.25  # its side, as a share of the image's
    probability: Share = 0.5


class Network(cam.Network):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.square, self.probability = max(1, round(options.square * setup.size)), options.probability

    def hidden(self, images: Tensor) -> Tensor:
        """A hidden pixel is 0, the mean colour."""
        count, side = len(images), images.shape[-1]
        kept = torch.rand(count, 1, *[math.ceil(side / self.square)] * 2, device=images.device) >= self.probability
        squares = torch.arange(side, device=images.device) // self.square
        return images * kept[:, :, squares[:, None], squares]

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return super().loss(replace(batch, images=self.hidden(batch.images)))
