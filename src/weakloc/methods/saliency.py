"""A salient-object network, trained on masks. It stands in for DHSNet, from which GAIN takes its background cues.

Its map is each cell's chance of being on a salient object, whatever the class.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from weakloc.data.images import resize_indices
from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.data.records import VOID
from weakloc.errors import raise_all
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models.deeplab import segmenter
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict


class Options(Strict):
    stride: Literal[8, 16, 32] = 8

    @property
    def supervision(self) -> str:
        return "outside masks"


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.cells = setup.size // 4
        self.backbone, self.head = segmenter(setup.backbone_name, setup.weights, setup.size, options.stride, 1)
        self.normalize_like(self.backbone.config)

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        raise_all(pack.title, [f"{pack.ids[row]} has no mask to learn from" for row in rows[~pack.has_mask(rows)]])
        masks = np.stack([resize_indices(pack.mask(row), (self.cells,) * 2) for row in rows])
        self.masks = torch.from_numpy((masks > 0) & (masks != VOID)).to(self.mean.device)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        logits = nn.functional.interpolate(self.head(self.backbone(batch.images)).float(), self.cells, mode="bilinear")
        return {"loss": nn.functional.binary_cross_entropy_with_logits(logits[:, 0], batch.aligned(self.masks).float())}

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        return Prediction(None, lambda classes: self.head(self.backbone(images)).sigmoid())
