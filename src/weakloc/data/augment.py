"""Augmentation, in two halves: seeded draws on the host, and one batched operation on the model's device."""

import numpy as np
import torch
from torch import Tensor, nn

from weakloc.errors import WeaklocError
from weakloc.plan.augment_schema import Augmentation

ATTEMPTS = 10  # at drawing a rectangle that fits
CROP_ASPECT = 4 / 3
ERASED_AREA, ERASED_ASPECT = (0.02, 1 / 3), 1 / 0.3


def draw_windows(rng: np.random.Generator, count: int, size: int, settings: Augmentation) -> np.ndarray:
    """count x 2 x size: the rows and the columns of each image's crop. Reversed columns mirror it."""
    return _flipped(rng, rng.integers(settings.resize - size + 1, size=(count, 2, 1)) + np.arange(size), settings)


def draw_resized_windows(rng: np.random.Generator, shapes: np.ndarray, size: int, settings: Augmentation) -> np.ndarray:
    """Like `draw_windows`, but in fractions of a pixel: the random resized crop of photos of these heights and widths.

    Its aspect ratio is measured in the photo, before the squashing. Where no draw fits, it is the largest central crop
    of an allowed aspect ratio.
    """
    extents, fits = _draw_extents(rng, shapes, (settings.least_area or 1, 1), CROP_ASPECT)
    extents = np.where(fits, extents, np.minimum(1, CROP_ASPECT * shapes[:, ::-1] / shapes))
    starts = np.where(fits, rng.random(shapes.shape), 0.5) * (1 - extents)
    centres = starts[..., None] + extents[..., None] * (np.arange(size) + 0.5) / size
    return _flipped(rng, (centres * settings.resize - 0.5).astype(np.float32), settings)


def draw_erased(rng: np.random.Generator, count: int, size: int, probability: float) -> np.ndarray:
    """count x 2 x size: whether each row and each column is in the image's erased rectangle (Zhong et al., 2020)."""
    extents, fits = _draw_extents(rng, np.ones((count, 2)), ERASED_AREA, ERASED_ASPECT)
    sides = (extents * size).round().astype(np.int64) * (fits & (rng.random((count, 1)) < probability))
    offsets = np.arange(size) - rng.integers(size - sides + 1)[..., None]
    return (offsets >= 0) & (offsets < sides[..., None])


def crop(images: Tensor, windows: Tensor) -> Tensor:
    """Take the windows out of B x H x W x C images or masks."""
    count, height, width, channels = images.shape
    size = windows.shape[2]
    if not size:
        raise WeaklocError("this method aligns maps with its crops, which train.augment.rand_augment makes impossible")
    starts = torch.arange(count, device=images.device)[:, None] * height
    lines = images.reshape(count * height, width * channels).index_select(0, (starts + windows[:, 0]).flatten())
    columns = windows[:, 1, :, None] * channels + torch.arange(channels, device=images.device)
    columns = columns.view(count, 1, size * channels).expand(-1, size, -1)
    return lines.view(count, size, -1).gather(2, columns).view(count, size, size, channels)


def resized_crop(pixels: Tensor, windows: Tensor) -> Tensor:
    """Sample square B x H x W x 3 uint8 images bicubically, at windows that are in fractions of a pixel."""
    rows, columns = ((2 * windows + 1) / pixels.shape[1] - 1).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(columns[:, None], rows[:, :, None]), 3)
    sampled = nn.functional.grid_sample(pixels.permute(0, 3, 1, 2).float(), grid, "bicubic", "border", False)
    return to_bytes(sampled).permute(0, 2, 3, 1)


def erase(images: Tensor, erased: Tensor, noise: Tensor) -> Tensor:
    """Fill the rectangles of normalized B x 3 x H x W images from one 3 x H x W picture of noise."""
    inside = erased[:, 0, None, :, None] & erased[:, 1, None, None, :]
    return torch.where(inside, noise, images).contiguous(memory_format=torch.channels_last)


def to_bytes(values: Tensor) -> Tensor:
    return values.round().clamp_(0, 255).byte()


def _flipped(rng: np.random.Generator, windows: np.ndarray, settings: Augmentation) -> np.ndarray:
    if settings.flip:
        mirrored = rng.random(len(windows)) < 0.5
        windows[mirrored, 1] = windows[mirrored, 1, ::-1]
    return windows


def _draw_extents(
    rng: np.random.Generator, shapes: np.ndarray, area: tuple[float, float], aspect: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each image, the first drawn rectangle that fits, as shares of its height and width; and whether one did."""
    count = len(shapes)
    areas = rng.uniform(*area, (count, ATTEMPTS, 1)) * shapes.prod(1)[:, None, None]
    ratios = aspect ** rng.uniform(-1, 1, (count, ATTEMPTS, 1))
    extents = np.sqrt(areas * ratios ** np.array([-1, 1])) / shapes[:, None]
    fits = (extents <= 1).all(2)
    return extents[np.arange(count), fits.argmax(1)], fits.any(1, keepdims=True)
