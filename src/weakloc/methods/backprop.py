"""Gradient saliency (Simonyan et al., ICLR workshop 2014): the largest |d logit / d input| over the channels.

The CAM paper compares with it. SEC takes its background from it, with all logits summed and at an inner layer.
"""

import math

import torch
from torch import Tensor, nn
from torchvision.transforms.functional import gaussian_blur

from weakloc.methods import classifier
from weakloc.methods.base import Prediction
from weakloc.plan.fields import Share, Side
from weakloc.plan.schema import MapSettings


class Options(classifier.Options):
    pass


class MapOptions(MapSettings):
    layer: str | None = None  # a module of the backbone, whose output stands in for the image
    all_classes: bool = False
    cells: Side = 56  # a larger map is reduced to this
    blur: Share = 0.02  # a Gaussian's deviation, as a share of the side. Raw gradients are specks, not regions


class Network(classifier.Classifier):
    def predict(self, images: Tensor, options: MapOptions) -> Prediction:  # type: ignore[override]
        def maps(classes: Tensor) -> Tensor:
            """With a pass of its own, so that ten views do not hold ten graphs."""
            source, embedding = self.traced(images, options.layer)
            weight = self.head.weight.detach()
            rows = weight.sum(0).expand(1, len(images), -1) if options.all_classes else weight[classes.T]
            gradients = (
                torch.autograd.grad(embedding, source, row.to(embedding), retain_graph=True)[0] for row in rows
            )
            saliency = torch.stack([gradient.abs().amax(1) for gradient in gradients], 1).float()
            saliency = nn.functional.adaptive_avg_pool2d(saliency, min(options.cells, saliency.shape[-1]))
            deviation = options.blur * saliency.shape[-1]
            reach = min(math.ceil(3 * deviation), saliency.shape[-1] - 1)
            return gaussian_blur(saliency, 2 * reach + 1, deviation) if reach else saliency

        return Prediction(self.classify(self.features(images)), maps)
