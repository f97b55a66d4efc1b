"""Adversarial complementary learning (Zhang et al., CVPR 2018).

Two heads share a trunk. Head B sees the features with those cells zeroed in which head A's scaled map reaches a
threshold. The loss is the sum of both, A classifies, and the map is the maximum of both heads' scaled maps.
"""

from copy import deepcopy

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from weakloc.data.loading import Batch
from weakloc.methods import cam
from weakloc.methods.base import Prediction, Setup
from weakloc.methods.classifier import scaled
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings


class Options(cam.Options):
    neck: NonNegativeInt = 1024
    neck_layers: PositiveInt = 2
    threshold: Share = 0.7


class Network(cam.Network):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.threshold, self.neck_b, self.head_b = options.threshold, deepcopy(self.neck), deepcopy(self.head)

    def complement(self, shared: Tensor, found: Tensor) -> Tensor:
        """Head B's features, without what head A found."""
        return self.neck_b(shared * (found[:, None] < self.threshold))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        features = self.neck(shared := self.backbone(batch.images))
        with torch.no_grad():
            found = self.found(features, batch)
        terms = self.classification_terms(self.classify(features), batch)
        other = self.classification_terms(self.head_b(self.embed(self.complement(shared, found))), batch)
        return terms | {"loss": terms["loss"] + other["loss"], "loss_b": other["loss"]}

    def found(self, features: Tensor, batch: Batch) -> Tensor:
        """Head A's scaled map of the image's class; of several, their maximum."""
        if not self.multi_label:
            return scaled(cam.class_maps(features, self.head.weight, batch.labels[:, None]))[:, 0]
        maps = scaled(torch.einsum("ck,bkhw->bchw", self.head.weight, features))
        return (maps * batch.present[..., None, None]).amax(1)

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        features = self.neck(shared := self.backbone(images))

        def maps(classes: Tensor) -> Tensor:
            first = scaled(cam.class_maps(features, self.head.weight, classes))
            second = [
                cam.class_maps(self.complement(shared, found), self.head_b.weight, labels[:, None])
                for found, labels in zip(first.unbind(1), classes.T, strict=True)
            ]
            return torch.maximum(first, scaled(torch.cat(second, 1)))

        return Prediction(self.classify(features), maps)
