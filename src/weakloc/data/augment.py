"""Augmentation, in two halves: seeded draws on the host, and one batched operation on the model's device."""

import numpy as np
import torch
from torch import Tensor

from weakloc.plan.augment_schema import Augmentation


def draw_windows(rng: np.random.Generator, count: int, size: int, settings: Augmentation) -> np.ndarray:
    """count x 2 x size: the rows and the columns of each image's crop. Reversed columns mirror it."""
    windows = rng.integers(settings.resize - size + 1, size=(count, 2, 1)) + np.arange(size)
    if settings.flip:
        mirrored = rng.random(count) < 0.5
        windows[mirrored, 1] = windows[mirrored, 1, ::-1]
    return windows


def crop(images: Tensor, windows: Tensor) -> Tensor:
    """Take the windows out of B x H x W x C images or masks."""
    count, height, width, channels = images.shape
    size = windows.shape[2]
    starts = torch.arange(count, device=images.device)[:, None] * height
    lines = images.reshape(count * height, width * channels).index_select(0, (starts + windows[:, 0]).flatten())
    columns = windows[:, 1, :, None] * channels + torch.arange(channels, device=images.device)
    columns = columns.view(count, 1, size * channels).expand(-1, size, -1)
    return lines.view(count, size, -1).gather(2, columns).view(count, size, size, channels)
