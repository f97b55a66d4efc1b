"""What the gradient methods share: CAM's network, with dense layers if asked, and ways to look into it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.errors import unknown
from weakloc.methods import cam
from weakloc.methods.base import Setup
from weakloc.models.dense import DenseTrunk


class Options(cam.Options):
    dense: bool = False  # classify through the backbone's own dense layers, and not by pooling
    bias: bool = False  # without one, a map must be negative on average for a class to be absent


class Classifier(cam.Network):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        if options.bias and not options.pretrained_head:
            self.head.bias = prior_bias(setup.classes)

    def trunk(self, options: Any, setup: Setup) -> Any:
        return DenseTrunk(setup.backbone_name, setup.weights) if options.dense else super().trunk(options, setup)

    @property
    def is_linear(self) -> bool:
        return self.pooling == "average" and not isinstance(self.backbone, DenseTrunk)

    def embed(self, features: Tensor) -> Tensor:
        return self.backbone.embed(features) if isinstance(self.backbone, DenseTrunk) else super().embed(features)

    def classification_terms(self, logits: Tensor, batch: Batch, smoothing: float = 0) -> dict[str, Tensor]:
        """The multi-label soft-margin loss is the mean over the classes."""
        terms = super().classification_terms(logits, batch, smoothing)
        return terms | {"loss": terms["loss"] / (logits.shape[1] if self.multi_label else 1)}

    def weighted_maps(self, features: Tensor, classes: Tensor, second_order: bool = False) -> Tensor:
        """sum_k w_k f_k for B x M classes, with w_k the spatial mean of the logit's gradient in f_k."""
        if self.is_linear:  # the gradient is the classifier's row, spread over the cells
            weight = self.head.weight if second_order else self.head.weight.detach()
            return cam.class_maps(features, weight / features[0, 0].numel(), classes)
        with torch.enable_grad():
            source = features if second_order else features.detach().requires_grad_()
            logits = self.classify(source).gather(1, classes).sum(0)
            gradients = [
                torch.autograd.grad(one, source, retain_graph=True, create_graph=second_order)[0] for one in logits
            ]
        return torch.einsum("bmk,bkhw->bmhw", torch.stack(gradients, 1).mean((3, 4)), features)

    @contextmanager
    def settled(self, trains: bool = False) -> Iterator[None]:
        """Passes in here use the stored batch-norm statistics and no dropout. Unless `trains`, they reach no weight."""
        trained, was_training = [one for one in self.parameters() if one.requires_grad], self.training
        self.eval()
        for parameter in trained:
            parameter.requires_grad_(trains)
        try:
            yield
        finally:
            self.train(was_training)
            for parameter in trained:
                parameter.requires_grad_()

    def traced(self, images: Tensor, layer: str | None) -> tuple[Tensor, Tensor]:
        """The output of a module of the backbone, or else the images; and the embedding, differentiable in it."""
        sources = [] if layer else [images.detach().requires_grad_()]

        def cut(module: nn.Module, inputs: object, output: Tensor) -> Tensor:
            sources.append(output.detach().requires_grad_())
            return sources[-1].clone()  # the next layer may work in place

        with self.settled(), torch.enable_grad():
            if not layer:
                return sources[0], self.embed(self.features(sources[0]))
            with module_of(self, layer).register_forward_hook(cut):
                embedding = self.embed(self.features(images))
        return sources[-1], embedding


def prior_bias(classes: int) -> nn.Parameter:
    """Starts each sigmoid at one class in so many, which a short training would be too short to learn."""
    return nn.Parameter(torch.full((classes,), -math.log(max(1, classes - 1))))


def module_of(network: cam.Network, name: str) -> nn.Module:
    modules = dict(network.backbone.net.named_modules())
    if name not in modules:
        raise unknown("layer of the backbone", name, (known for known in modules if known and known.count(".") < 2))
    return modules[name]


def scaled(maps: Tensor) -> Tensor:
    """Each map to [0, 1]. A constant one becomes zeros."""
    shifted = maps.float() - maps.amin((-2, -1), keepdim=True)
    return shifted / (shifted.amax((-2, -1), keepdim=True) + 1e-6)
