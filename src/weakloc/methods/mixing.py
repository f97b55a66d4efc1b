"""What InPS and its baselines share: CAM's network with a second head, trained on mixed images.

The mid-level head is a 1 x 1 convolution, a ReLU, global max pooling and a linear classifier on the trunk's last
stage but one. Its input is detached, so the trunk trains as it would without it. The loss is the sum of both heads'.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.errors import WeaklocError
from weakloc.methods import cam
from weakloc.methods.base import Prediction, Setup
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings


class Options(cam.Options):
    mid_head: bool = False
    mid_norm: bool = True  # standardize its pooled features: their large common offset unsettles a short training
    probability: Share = 0.5  # that an image is mixed


class MapOptions(MapSettings):
    heads: Literal["high", "mid", "both"] = "high"  # `both` adds their logits, and keeps the high-level head's maps
    crop: Annotated[float, Field(ge=0.5, le=1)] = 1  # the central share of each side that is classified


@dataclass(frozen=True)
class Mixed:
    images: Tensor
    kept: Tensor  # B: the weight of each image's own label. The rest goes to its partner's
    boxes: Tensor | None = None  # B x 4: the rectangle that was replaced


class MidHead(nn.Module):
    def __init__(self, channels: int, classes: int, standardize: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 1)
        self.norm = nn.LayerNorm(channels, elementwise_affine=False) if standardize else nn.Identity()
        self.linear = nn.Linear(channels, classes, bias=False)
        nn.init.zeros_(self.linear.weight)

    def features(self, stage: Tensor) -> Tensor:
        return self.conv(stage.detach()).relu()

    def classify(self, features: Tensor) -> Tensor:
        return self.linear(self.norm(features.amax((2, 3))))


class MixingNetwork(cam.Network):
    """A subclass defines `mix`."""

    same_class = False  # whether an image's partner has its labels

    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.probability = options.probability
        self.mid = MidHead(self.backbone.mid_channels(), setup.classes, options.mid_norm) if options.mid_head else None

    def mix(self, images: Tensor, present: Tensor, partners: Tensor) -> Mixed:
        """Mix every image with the one whose index is in `partners`."""
        raise NotImplementedError

    def draw_partners(self, count: int) -> Tensor:
        """On the host: the partners of a batch's first images. The images after those stay as they are."""
        return torch.randperm(count if torch.rand(()) < self.probability else 0)

    def augmented(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The images to learn from, and the weight of each class in each of them."""
        images, targets = batch.images, batch.present.float()
        partners = sent(self.draw_partners(len(images)), images)
        if not (count := len(partners)):
            return images, targets
        mixed = self.mix(images[:count], batch.present[:count], partners)
        images = images.clone()
        images[:count] = mixed.images
        targets[:count] = targets[partners].lerp(targets[:count], mixed.kept[:, None])
        return images, targets

    def levels(self, images: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each head's features and class weights, the high-level head's first."""
        if self.mid is None:
            return [(self.features(images), self.head.weight)]
        stage, features = self.backbone.levels(images)
        return [(self.neck(features), self.head.weight), (self.mid.features(stage), self.mid.linear.weight)]

    def logits(self, levels: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
        return [self.classify(levels[0][0]), *([self.mid.classify(levels[1][0])] if self.mid else [])]

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        images, targets = self.augmented(batch)
        # Cross-entropy is linear in its target, so this is kept * CE(y) + (1 - kept) * CE(y').
        soft = replace(batch, labels=targets, present=targets)
        terms, *others = (self.classification_terms(logits, soft) for logits in self.logits(self.levels(images)))
        for mid in others:
            terms |= {"loss": terms["loss"] + mid["loss"], "mid_loss": mid["loss"], "mid_accuracy": mid["accuracy"]}
        return terms

    def predict(self, images: Tensor, options: MapOptions) -> Prediction:  # type: ignore[override]
        if options.heads != "high" and self.mid is None:
            raise WeaklocError(f"maps.heads: {options.heads} needs a run that was trained with options.mid_head: true")
        levels = self.levels(images)
        features, weight = levels[options.heads == "mid"]
        if margin := round(images.shape[-1] * (1 - options.crop) / 2):  # maps must still cover the whole image
            levels = self.levels(images[..., margin:-margin, margin:-margin])
        logits = self.logits(levels)
        chosen = logits[0] + logits[1] if options.heads == "both" else logits[options.heads == "mid"]
        return Prediction(chosen, lambda classes: cam.class_maps(features, weight, classes))


def sent(drawn: Tensor, images: Tensor) -> Tensor:
    """Random numbers are drawn on the host, so that they are the same on every device. A GPU does not wait for them."""
    return drawn.to(images.device, non_blocking=images.is_cuda)


def draw_beta(alpha: float, beta: float, count: int) -> Tensor:
    return torch.distributions.Beta(alpha, beta).sample((count,))
