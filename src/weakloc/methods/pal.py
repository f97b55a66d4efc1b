"""Progressive adversarial learning (Luo et al., 2021). Its equations are our reconstruction from its prose.

In a ResNet stage, F is the first block's output and R the remaining blocks. E is F without the cells in which its
scaled mean over the channels passes delta. The stage then gives, in training and at test time:

    `first`  max(F, R(E))        `last`  max(F, R(F) without those cells)        `twice`  max(R(F), R(E))

The loss is BCE(P, l) + BCE(Pa, 1 - l), with a second head Pa for a class's absence, averaged over images and classes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat
from timm.models import ResNet
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.errors import WeaklocError
from weakloc.methods import cam, curriculum
from weakloc.methods.base import Setup
from weakloc.methods.classifier import prior_bias, scaled
from weakloc.plan.fields import Share


class Options(cam.Options):
    stages: list[Literal[1, 2, 3, 4]] = [1, 2, 3, 4]  # those that erase
    reading: Literal["first", "last", "twice"] = "first"
    per_channel: bool = False  # scale and erase each channel by itself
    delta: Share = 0.8
    absence: Literal["none", "independent", "paired"] = (
        "independent"  # `paired`: a softmax over each class's two logits
    )
    loss_weight: PositiveFloat = 1
    ordering: Literal["none", "boxes", "boxes_reversed", "labels", "random"] = "none"
    stage_epochs: PositiveFloat = 1  # of each of the curriculum's first two stages
    unlabelled: list[str] = []  # classes that may be in any image without a label, so that absence teaches nothing

    @property
    def supervision(self) -> str:
        return "order from boxes" * self.ordering.startswith("boxes")


class Network(cam.Network):
    trusted: Tensor

    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        if not isinstance(self.backbone.net, ResNet):
            raise WeaklocError(f"this method needs the whole of a ResNet, which {setup.backbone} is not")
        self.options = options
        self.head.bias, self.absent = prior_bias(setup.classes), None
        if options.absence != "none":
            self.absent = nn.Linear(self.head.in_features, setup.classes)
            if options.absence == "paired":  # else the first head would have to undo its noise
                self.absent.load_state_dict({name: 0 * tensor for name, tensor in self.absent.state_dict().items()})
            else:
                self.absent.bias.data = -self.head.bias.data
        self.register_buffer("trusted", torch.ones(setup.classes, dtype=torch.bool), persistent=False)

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        for name in self.options.unlabelled:
            self.trusted[pack.label_of(name, "class in `unlabelled`")] = False
        if self.options.ordering != "none":
            self.stages = curriculum.first_stages(
                curriculum.difficulty(pack, rows, self.options.ordering), pack.presence(rows)
            )

    def order(self, rng: np.random.Generator, epoch: int) -> np.ndarray:
        if self.options.ordering == "none":
            return super().order(rng, epoch)
        return curriculum.visits(rng, self.stages, int(epoch / self.options.stage_epochs))

    def features(self, images: Tensor) -> Tensor:
        net = self.backbone.net
        features = net.maxpool(net.act1(net.bn1(net.conv1(images))))
        for number, stage in enumerate((net.layer1, net.layer2, net.layer3, net.layer4), 1):
            features = self.merged(stage[0](features), stage[1:]) if number in self.options.stages else stage(features)
        return self.neck(features)

    def merged(self, first: Tensor, rest: nn.Module) -> Tensor:
        with torch.no_grad():
            kept = scaled(first if self.options.per_channel else first.mean(1, keepdim=True)) <= self.options.delta
        if self.options.reading == "last":
            return torch.maximum(first, rest(first) * kept)
        if self.options.reading == "twice":  # as one batch, so that both get the same batch-norm statistics
            return torch.maximum(*rest(torch.cat([first, first * kept])).chunk(2))
        return torch.maximum(first, rest(first * kept))

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        embedding = self.dropout(self.embed(self.features(batch.images)))
        logits, present = self.head(embedding).float(), batch.present

        def entropy(scores: Tensor, targets: Tensor) -> Tensor:
            return nn.functional.binary_cross_entropy_with_logits(
                scores, targets.float(), (present | self.trusted).float()
            )

        if self.absent is None:
            loss = entropy(logits, present)
        elif self.options.absence == "paired":
            loss = entropy(logits - self.absent(embedding), present)
        else:
            loss = entropy(logits, present) + entropy(self.absent(embedding).float(), ~present)
        return self.classification_terms(logits, batch) | {"loss": self.options.loss_weight * loss}
