"""TriLite (Sabaghi and Oramas, CVPR 2026): two small heads on a frozen transformer.

A 3 x 3 convolution shares each patch F_i among foreground, background and an ambiguous rest. The first two are pooled,
f_r = sum_i M_ri F_i / sum_i M_ri, and one linear layer gives their logits z_r. The foreground must show the class y,
and the background must not:

    L = CE(z_token, y) + CE(z_fg, y) - alpha log(1 - softmax(z_bg)_y)

The map is M_fg, the same for every class.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn

from weakloc.data.augment import draw_windows
from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.methods.frozen import Frozen, StoredFeatures
from weakloc.plan.augment_schema import Augmentation
from weakloc.plan.fields import Share, Side
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict


class Options(Strict):
    alpha: NonNegativeFloat = 100
    dropout: Share = 0.5
    views: NonNegativeInt = 0  # if not 0, the features of so many crops of each image are stored and drawn from
    view_resize: Side = 256  # the side that an image is squashed to before those crops


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        if options.views and options.view_resize < setup.size:
            raise WeaklocError(f"options.view_resize must be at least the size, {setup.size}")
        self.options, self.size = options, setup.size
        self.backbone = Frozen(setup)
        self.normalize_like(self.backbone.config)
        width = self.backbone.width
        self.dropout = nn.Dropout(options.dropout)
        self.classifier = nn.Linear(width, setup.classes)
        self.regions = nn.Sequential(nn.Conv2d(width, 3, 3, padding=1, bias=False), nn.BatchNorm2d(3))
        self.region_classifier = nn.Linear(width, setup.classes)
        self.stored: StoredFeatures | None = None

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        if views := self.options.views:
            side = self.options.view_resize
            windows = draw_windows(np.random.default_rng(0), len(rows) * views, self.size, Augmentation(resize=side))
            windows = windows.reshape(len(rows), views, 2, self.size)
            self.stored = StoredFeatures(self.backbone, self.normalize, ResizedImages(pack, rows, side), windows)

    def region_maps(self, patches: Tensor, images: Tensor) -> Tensor:
        """B x 3 x h x w: foreground, background, ambiguous."""
        return self.regions(self.backbone.on_grid(patches, images)).float().softmax(1)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        if self.stored:
            token, patches, _ = self.stored.of(
                batch.host_positions, torch.randint(self.stored.views, batch.positions.shape)
            )
        else:
            token, patches, _ = self.backbone.features(batch.images)
        weights = self.region_maps(patches, batch.images)[:, :2].flatten(2)
        pooled = weights @ patches / (weights.sum(2, keepdim=True) + 1e-6)
        foreground, background = self.region_classifier(self.dropout(pooled)).float().unbind(1)
        terms = self.classification_terms(self.classifier(self.dropout(token)), batch)
        shown = self.classification_terms(foreground, batch)["loss"]
        probabilities = background.sigmoid() if self.multi_label else background.softmax(1)
        leaked = -((1 - probabilities + 1e-7).log() * batch.present).sum(1).mean()
        loss = terms["loss"] + shown + self.options.alpha * leaked
        return terms | {"loss": loss, "foreground_loss": shown, "background_loss": leaked}

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        token, patches, _ = self.backbone.features(images)
        return Prediction(self.classifier(token), lambda classes: self.region_maps(patches, images)[:, :1])
