"""What the trainer and map extraction know of a method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.errors import WeaklocError


@dataclass(frozen=True)
class Setup:
    """What a network is built from, besides its own options."""

    classes: int
    size: int
    backbone: str | None = None
    weights: Path | None = None  # None gives random weights
    multi_label: bool = False  # some training image has no label, or several

    @property
    def backbone_name(self) -> str:
        if self.backbone is None:
            raise WeaklocError("this method needs a `backbone` in its recipe")
        return self.backbone


@dataclass(frozen=True)
class Prediction:
    logits: Tensor | None  # B x classes; None if the method does not classify
    # From B x M class indices to B x M x h x w maps. A map that is the same for all classes, or for all
    # images, may have size 1 on that axis, and is then stored once.
    maps: Callable[[Tensor], Tensor]
    # Only from methods that segment: B x (1 + classes) x h x w probabilities, the background first. The argument
    # is B x classes, true for the classes that are known to be present, or None if the method is to predict them.
    segments: Callable[[Tensor | None], Tensor] | None = None


class Method(nn.Module):
    """Subclass it as `Network(options, setup)` in a module of this package."""

    mean: Tensor
    std: Tensor

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.multi_label = setup.multi_label
        self.register_buffer("mean", torch.zeros(3))
        self.register_buffer("std", torch.ones(3))
        self.labels = np.empty(0, np.int64)  # of the training images; -1 where one has none or several

    def normalize_like(self, config: Mapping[str, Any]) -> None:
        """Take the input statistics from a timm model's `pretrained_cfg`."""
        self.mean, self.std = torch.tensor(config["mean"]), torch.tensor(config["std"])

    def normalize(self, pixels: Tensor) -> Tensor:
        """From B x H x W x 3 uint8 to the network's input, B x 3 x H x W in channels-last memory."""
        count, height, width, _ = pixels.shape
        # Whole rows vectorize; an innermost axis of 3 does not.
        scale, shift = (1 / (255 * self.std)).repeat(width), (self.mean / self.std).repeat(width)
        rows = pixels.reshape(count, height, width * 3).float().mul_(scale).sub_(shift)
        return rows.view(count, height, width, 3).permute(0, 3, 1, 2)

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        """Called before training starts or resumes, with the training images and the recipe's `inputs`."""
        self.labels = pack.sole_labels(rows)

    def order(self, rng: np.random.Generator, epoch: int) -> np.ndarray:
        """An epoch's visits, as positions in the training split."""
        return rng.permutation(len(self.labels))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars to log. The one named `loss` is minimized. Torch's generator is seeded for each step."""
        raise WeaklocError("this method does not train: remove `train` from its recipe")

    def predict(self, images: Tensor, options: Any) -> Prediction:
        """Called in evaluation mode, without gradients. `options` are the module's `MapOptions`."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss(batch)

    def classification_terms(self, logits: Tensor, batch: Batch, smoothing: float = 0) -> dict[str, Tensor]:
        """Cross-entropy, with a softmax or, for multi-label data, a sigmoid per class; and the top-1 accuracy."""
        if self.multi_label:
            targets = batch.present.float() * (1 - smoothing) + smoothing / 2
            loss = nn.functional.binary_cross_entropy_with_logits(logits.float(), targets, reduction="sum") / len(
                logits
            )
        else:
            loss = nn.functional.cross_entropy(logits.float(), batch.labels, label_smoothing=smoothing)
        return {"loss": loss, "accuracy": batch.present.gather(1, logits.argmax(1, keepdim=True)).float().mean()}
