"""Smoothing within an image, among the patches that look alike. It runs in fp32, even under autocast."""

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate, max_pool2d, normalize, pad

FEATURE_TEMPERATURE = 0.1
JOINT_TEMPERATURE, COLOUR_SCALE = 0.15, 0.1


def smoothed(values: Tensor, patches: Tensor) -> Tensor:
    """Each patch takes the mean of the B x patches x C values, weighted by exp(cos(x_i, x_j) / t)."""
    with torch.autocast(values.device.type, enabled=False):
        return _similarities(patches, FEATURE_TEMPERATURE).softmax(2) @ values.float()


def enlarged(values: Tensor, patches: Tensor, colours: Tensor, grid: tuple[int, int], factor: int) -> Tensor:
    """Joint bilateral upsampling, from B x patches x C values to B x C x (factor h) x (factor w).

    Cell i weighs patch j by exp(cos(x_i, x_j) / t - |rgb_i - rgb_j|^2 / 2 s^2), where its cosines are interpolated from
    those of the patches around it. `colours` is the B x 3 x H x W picture, in 0..1.
    """
    fine = (grid[0] * factor, grid[1] * factor)
    with torch.autocast(values.device.type, enabled=False):
        logits = interpolate(_similarities(patches, JOINT_TEMPERATURE).mT.unflatten(2, grid), fine, mode="bilinear")
        of_cells, of_patches = (adaptive_avg_pool2d(colours, size).flatten(2) / COLOUR_SCALE for size in (fine, grid))
        logits = logits.flatten(2).mT.baddbmm_(of_cells.mT, of_patches)  # |rgb_i|^2 cancels in the softmax
        weights = logits.sub_(of_patches.square().sum(1, keepdim=True) / 2).softmax(2)
        return (weights @ values.float()).mT.unflatten(2, fine)


def closed(maps: Tensor) -> Tensor:
    """Fill gaps of one or two cells, so that a twig in front of an object does not cut its box in two."""
    low = maps.amin((2, 3), keepdim=True)  # beyond the edge is background, so a gap before it stays
    return low - max_pool2d(-max_pool2d(pad(maps - low, (2, 2, 2, 2)), 3, 1), 3, 1)


def _similarities(patches: Tensor, temperature: float) -> Tensor:
    unit = normalize(patches.float(), dim=2)
    return unit / temperature @ unit.mT
