"""Class activation mapping (Zhou et al., CVPR 2016).

With features f and classifier weights w, the map of class c is M_c(x, y) = sum_k w_ck f_k(x, y). Under
average pooling its mean is the class's logit, less any bias. No ReLU is applied.
"""

from typing import Any, Literal

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models.cnn import Trunk
from weakloc.models.weights import own_classifier
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict


class Options(Strict):
    stride: Literal[8, 16, 32] = 32  # at 224 pixels: maps of 28, 14 or 7 cells a side
    enlarge: Literal["unstride", "dilate", "cut"] = "unstride"
    neck: NonNegativeInt = 0  # channels of the 3 x 3 convolution that the paper adds to a cut trunk
    neck_layers: PositiveInt = 1
    pooling: Literal["average", "max"] = "average"
    dropout: Share = 0
    pretrained_head: bool = False  # keep the backbone's classifier, whose classes must be the dataset's


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = self.trunk(options, setup)
        self.normalize_like(self.backbone.config)
        channels, self.neck, self.pooling = self.backbone.channels, nn.Sequential(), options.pooling
        for _ in range(options.neck_layers if options.neck else 0):
            self.neck.extend([nn.Conv2d(channels, channels := options.neck, 3, padding=1), nn.ReLU(inplace=True)])
        self.dropout = nn.Dropout(options.dropout)
        if options.pretrained_head:
            self.head = own_classifier(setup.backbone_name, setup.weights, channels, setup.classes)
        else:
            self.head = nn.Linear(channels, setup.classes, bias=False)
            nn.init.zeros_(self.head.weight)  # what a short training leaves of a random start is noise in every map

    def trunk(self, options: Any, setup: Setup) -> Any:
        return Trunk(setup.backbone_name, setup.weights, setup.size, options.stride, options.enlarge)

    def features(self, images: Tensor) -> Tensor:
        return self.neck(self.backbone(images))

    def embed(self, features: Tensor) -> Tensor:
        return features.amax((2, 3)) if self.pooling == "max" else features.mean((2, 3))

    def classify(self, features: Tensor) -> Tensor:
        return self.head(self.dropout(self.embed(features)))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return self.classification_terms(self.classify(self.features(batch.images)), batch)

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        features = self.features(images)
        return Prediction(self.classify(features), lambda classes: class_maps(features, self.head.weight, classes))


def class_maps(features: Tensor, weight: Tensor, classes: Tensor) -> Tensor:
    """M_c for B x M classes only, not for all of them."""
    return torch.einsum("bmk,bkhw->bmhw", weight[classes], features)
