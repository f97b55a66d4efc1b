"""Guided attention (Li et al., "Tell Me Where to Look", CVPR 2018).

For each present class, with N its Grad-CAM map scaled to [0, 1] at the image's size:

    T = sigmoid(omega (N - sigma))      I* = I (1 - T)      L = L_cl + alpha mean_c s_c(I*)

The erased images of all classes go through the network in one second pass, with stored batch-norm statistics.
"""

from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from weakloc.data.loading import Batch, sent
from weakloc.methods import classifier, grad_cam
from weakloc.methods.base import Setup
from weakloc.plan.fields import Share


class Options(classifier.Options):
    alpha: NonNegativeFloat = 1
    omega: PositiveFloat = 10
    sigma: Share = 0.5
    area: NonNegativeFloat = 0  # the weight of a charge for the erased share, which the paper does not have
    frozen: bool = False  # the second pass trains nothing itself, so the loss acts through the mask alone
    second_order: bool = False  # Grad-CAM's weights carry a gradient too


class Network(grad_cam.Network):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.options: Any = options

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return self.guided(batch, self.features(batch.images))

    def guided(self, batch: Batch, features: Tensor) -> dict[str, Tensor]:
        options, terms = self.options, self.classification_terms(self.classify(features), batch)
        images, labels = sent(batch.host_present.nonzero(), features.device).T
        if not len(images):  # every process must log the same terms
            nothing = dict.fromkeys(("mining", "erased", "empty_maps"), terms["loss"].new_zeros(()))
            return terms | {"classification": terms["loss"]} | nothing
        attention = self.attention(features[images], labels, batch.images.shape[2:])
        mask = (options.omega * (attention - options.sigma)).sigmoid()
        logits = self.second_pass(batch.images[images] * (1 - mask[:, None])).float()
        scores = (logits.sigmoid() if self.multi_label else logits.softmax(1)).gather(1, labels[:, None])[:, 0]
        # The mean over an image's classes, and then over the images.
        shares = 1 / (batch.present.sum(1)[images] * len(batch.images))
        mining, erased = (scores * shares).sum(), (mask.mean((1, 2)) * shares).sum()
        return terms | {
            "loss": terms["loss"] + options.alpha * mining + options.area * erased,
            "classification": terms["loss"],
            "mining": mining,
            "erased": erased,
            "empty_maps": (attention.amax((1, 2)) == 0).float().mean(),
        }

    def attention(self, features: Tensor, labels: Tensor, size: torch.Size) -> Tensor:
        """N, for one class of each image."""
        maps = self.weighted_maps(features, labels[:, None], self.options.second_order).float().relu()
        # Times the cells, so that the guard against 0 / 0 is as negligible at any resolution.
        return classifier.scaled(nn.functional.interpolate(maps * maps[0].numel(), size, mode="bilinear")[:, 0])

    def second_pass(self, erased: Tensor) -> Tensor:
        erased = erased.contiguous(memory_format=torch.channels_last)
        with self.settled(trains=not self.options.frozen):
            return self.classify(self.features(erased))
