"""RandAugment (Cubuk et al., 2020) with the fifteen operations and the rising severities of timm's version.

The host draws every choice, so each operation runs once on all the images that drew it, and nothing waits for the
device. An operation takes n x 3 x H x W uint8 squares and n x 1 x 1 x 1 levels from -1 to 1: the magnitude over 10,
with a random sign.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.transforms.v2 import functional

from weakloc.data.augment import to_bytes
from weakloc.data.loading import sent
from weakloc.plan.augment_schema import RandAugment

FILL = (124, 116, 104)  # ImageNet's mean colour, for what a warp uncovers
SKIPPED = -1


def draw(rng: np.random.Generator, count: int, settings: RandAugment) -> tuple[np.ndarray, np.ndarray]:
    """count x layers: positions in OPERATIONS, or SKIPPED; and their levels."""
    shape = count, settings.layers
    chosen = np.where(rng.random(shape) < settings.probability, rng.integers(len(OPERATIONS), size=shape), SKIPPED)
    levels = rng.normal(settings.magnitude, settings.spread, shape).clip(0, 10) / 10 * rng.choice([-1, 1], shape)
    return chosen, levels.astype(np.float32)


def apply(pixels: Tensor, chosen: np.ndarray, levels: np.ndarray) -> Tensor:
    """B x H x W x 3 uint8 images, after their operations."""
    images = pixels.permute(0, 3, 1, 2).clone()
    for layer in range(chosen.shape[1]):
        for position, operation in enumerate(OPERATIONS.values()):
            if len(found := np.flatnonzero(chosen[:, layer] == position)):
                at, level = (sent(torch.from_numpy(array), images.device) for array in (found, levels[found, layer]))
                images[at] = operation(images[at], level.view(-1, 1, 1, 1))
    return images.permute(0, 2, 3, 1)


def _posterize(images: Tensor, level: Tensor) -> Tensor:
    step = 2 ** (4 + (4 * level.abs()).floor())
    return to_bytes((images / step).floor() * step)


def _solarize(images: Tensor, level: Tensor) -> Tensor:
    return torch.where(images < 256 - (256 * level.abs()).floor(), images, 255 - images)


def _solarize_add(images: Tensor, level: Tensor) -> Tensor:
    return to_bytes(images + (images < 128) * (110 * level.abs()).floor())


def _enhance(without: Callable[[Tensor], Tensor], images: Tensor, level: Tensor) -> Tensor:
    """Move towards, or away from, the image without some quality."""
    return to_bytes(torch.lerp(without(images).float(), images.float(), 1 + 0.9 * level))


def _grey(images: Tensor) -> Tensor:
    return functional.rgb_to_grayscale(images.float())


def _warp(images: Tensor, *entries: Tensor | float) -> Tensor:
    """The six entries take an output point (x, y, 1) to its source, where the image spans -1 to 1."""
    ones = torch.ones(len(images), 1, 1, 1, device=images.device)
    matrices = torch.cat([entry * ones for entry in entries], 1).view(-1, 2, 3)
    grid = nn.functional.affine_grid(matrices, list(images.shape), align_corners=False)
    fill = torch.cat([value * ones for value in FILL], 1)
    return to_bytes(nn.functional.grid_sample(images - fill, grid, "bicubic", align_corners=False) + fill)


def _rotate(images: Tensor, level: Tensor) -> Tensor:
    angle = math.radians(30) * level
    return _warp(images, angle.cos(), -angle.sin(), 0, angle.sin(), angle.cos(), 0)


OPERATIONS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "AutoContrast": lambda images, level: functional.autocontrast(images),
    "Equalize": lambda images, level: functional.equalize(images),
    "Invert": lambda images, level: 255 - images,
    "Posterize": _posterize,
    "Solarize": _solarize,
    "SolarizeAdd": _solarize_add,
    "Color": partial(_enhance, _grey),
    "Contrast": partial(_enhance, lambda images: _grey(images).mean((2, 3), keepdim=True)),
    "Brightness": partial(_enhance, torch.zeros_like),
    "Sharpness": partial(_enhance, lambda images: functional.adjust_sharpness(images, 0)),
    "Rotate": _rotate,
    # As in Pillow, a shear keeps the top left corner in place.
    "ShearX": lambda images, level: _warp(images, 1, 0.3 * level, 0.3 * level, 0, 1, 0),
    "ShearY": lambda images, level: _warp(images, 1, 0, 0, 0.3 * level, 1, 0.3 * level),
    "TranslateX": lambda images, level: _warp(images, 1, 0, 2 * 0.45 * level, 0, 1, 0),
    "TranslateY": lambda images, level: _warp(images, 1, 0, 0, 0, 1, 2 * 0.45 * level),
}
