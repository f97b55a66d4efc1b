"""Contrastive excitation backprop (Zhang et al., ECCV 2016).

A unit of probability starts at a logit, and each layer hands it to its inputs in proportion to w+ x. The same is done
with the classifier's weights negated. The difference is carried down to an inner layer, summed over its channels, and
only then rectified.

The probability at x is x times a gradient, once each layer y = f(x) is differentiated as z (y / z), with y / z held
constant and z the layer under w+ and without its bias. ReLUs, poolings and sums already behave so.
"""

from contextlib import ExitStack

import torch
from torch import Tensor, nn

from weakloc.methods import classifier
from weakloc.methods.base import Prediction
from weakloc.plan.schema import MapSettings


class Options(classifier.Options):
    pass


class MapOptions(MapSettings):
    layer: str = "layer3"  # a module of the backbone. For VGG-16, pool4 is `features.23`


class Network(classifier.Classifier):
    def predict(self, images: Tensor, options: MapOptions) -> Prediction:  # type: ignore[override]
        source, embedding = self.excitable(images, options.layer)

        def maps(classes: Tensor) -> Tensor:
            rows = self.head.weight.detach()[classes.T]
            contrasts = [excited(embedding, row) - excited(embedding, -row) for row in rows]
            return torch.stack([carried(embedding, source, one).sum(1).relu() for one in contrasts], 1)

        return Prediction(self.head(embedding.detach()), maps)

    def excitable(self, images: Tensor, layer: str) -> tuple[Tensor, Tensor]:
        with ExitStack() as hooks:
            for module in self.modules():
                if isinstance(module, nn.Conv2d | nn.Linear | nn.BatchNorm2d):
                    hooks.enter_context(module.register_forward_hook(_by_excitation))
            return self.traced(images, layer)


def excited(embedding: Tensor, weights: Tensor) -> Tensor:
    """The gradient in the embedding that stands for a unit of probability at a logit with these weights."""
    return _ratio(weights.relu(), (weights.relu() * embedding.detach()).sum(1, keepdim=True)).to(embedding)


def carried(embedding: Tensor, source: Tensor, gradient: Tensor) -> Tensor:
    return source.detach() * torch.autograd.grad(embedding, source, gradient, retain_graph=True)[0]


def _by_excitation(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    if not (excitation := inputs[0]).requires_grad:
        return output
    if isinstance(module, nn.Conv2d):
        excitation = module._conv_forward(excitation, module.weight.relu(), None)
    elif isinstance(module, nn.Linear):
        excitation = nn.functional.linear(excitation, module.weight.relu())
    value, fixed = output.detach(), excitation.detach()
    return value + (excitation - fixed) * _ratio(value, fixed)


def _ratio(above: Tensor, below: Tensor) -> Tensor:
    return torch.where(below != 0, above / below, 0)
