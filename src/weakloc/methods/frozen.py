"""A frozen transformer, and its features of the training images, which are computed once."""

import ast
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import timm
import torch
from torch import Tensor

from weakloc.data import augment
from weakloc.data.loading import sent
from weakloc.data.resized import ResizedImages
from weakloc.methods.base import Setup
from weakloc.models.feature_cache import FeatureCache, folder_for
from weakloc.models.vit import Transformer
from weakloc.plan.identity import code_digest
from weakloc.training import device

ATTENDED_BLOCKS = 2


class Features(NamedTuple):
    """The last block's, before the final norm."""

    token: Tensor  # B x width: the class token
    patches: Tensor  # B x patches x width
    attention: Tensor  # B x patches: the class token's in the last blocks, scaled to a mean of 1


class Frozen(Transformer):
    def __init__(self, setup: Setup) -> None:
        # At the pretrained size, so that the position vectors are resampled once for any other, and not twice.
        pretrained = timm.get_pretrained_cfg(setup.backbone_name.partition(".")[0])
        super().__init__(setup.backbone_name, setup.weights, pretrained.input_size[1] if pretrained else setup.size)
        self.grid(setup.size, setup.size)
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def features(self, images: Tensor) -> Features:
        tokens = self.net.blocks[:-ATTENDED_BLOCKS](self.embed(images))
        tokens, attention = self.attend(tokens, slice(-ATTENDED_BLOCKS, None))
        return Features(tokens[:, 0].float(), tokens[:, self.prefix :].float(), attention / attention.mean(1, True))


class StoredFeatures:
    """The features of fixed views of each image, in half precision."""

    def __init__(
        self,
        backbone: Frozen,
        normalize: Callable[[Tensor], Tensor],
        images: ResizedImages,
        windows: np.ndarray | None = None,
    ) -> None:
        """`windows` is images x views x 2 x size, for `augment.crop`. Without it the one view is the whole image."""
        self.views, self._device = 1 if windows is None else windows.shape[1], next(backbone.parameters()).device
        hardware = device.select()

        def compute(items: np.ndarray) -> np.ndarray:
            positions, views = np.divmod(items, self.views)
            pixels = torch.from_numpy(images[positions]).to(self._device)
            if windows is not None:
                pixels = augment.crop(pixels, torch.from_numpy(windows[positions, views]).to(self._device))
            with hardware.autocast():
                token, patches, attention = backbone.features(normalize(pixels))
            tokens = torch.cat([token[:, None], patches], 1)
            return torch.cat([tokens, torch.nn.functional.pad(attention, (1, 0))[..., None]], 2).half().cpu().numpy()

        code = code_digest(ast.parse(Path(__file__).read_bytes()))
        crops = None if windows is None else hashlib.sha256(windows.tobytes()).hexdigest()
        folder = folder_for(images, [backbone], code, backbone.config, crops, hardware.bf16)
        batch = 8 if self._device.type == "cpu" else 64  # on a CPU, small batches stay in the processor's cache
        self._cache = FeatureCache(folder, len(images) * self.views, compute, batch)

    def of(self, positions: Tensor, views: Tensor | int = 0) -> Features:
        """`positions` are on the host."""
        stored = sent(torch.from_numpy(self._cache[(positions * self.views + views).numpy()]), self._device)
        return Features(stored[:, 0, :-1].float(), stored[:, 1:, :-1].float(), stored[:, 1:, -1].float())
