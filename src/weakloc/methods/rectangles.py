"""Rectangles in a batch of square images: B x 4, as (x0, y0, x1, y1) in half-open pixels, on the images' device."""

import torch
from torch import Tensor, nn


def random_boxes(areas: Tensor, side: int) -> Tensor:
    """CutMix's box: a square with this share of the area, around a uniformly drawn pixel, clipped to the image."""
    centres = torch.randint(side, (len(areas), 2))
    halves = (side * areas.sqrt()).long()[:, None] // 2
    return torch.cat([centres - halves, centres + halves], 1).clamp(0, side)


def attended_boxes(maps: Tensor, thresholds: Tensor, side: int, largest: bool = False) -> Tensor:
    """The box around the pixels at which a map, enlarged and scaled to [0, 1], reaches its threshold.

    With `largest`, only the largest connected region counts. A constant map gives an empty box.
    """
    maps = maps.float()[:, None]
    maps = maps - maps.amin((2, 3), keepdim=True)  # so that enlarging leaves a constant map exactly constant
    enlarged = _enlarge(maps, side)
    low, high = enlarged.amin((2, 3), keepdim=True), enlarged.amax((2, 3), keepdim=True)
    level = low.lerp(high, thresholds.view(-1, 1, 1, 1))
    if largest:
        above = maps >= level
        enlarged = _enlarge(maps.masked_fill(above & ~_largest_region(above), 0), side)
    mask = ((enlarged >= level) & (high > low))[:, 0]
    hit = torch.stack([mask.any(1), mask.any(2)], 1)
    pixels = torch.arange(side, device=maps.device)
    ends = torch.where(hit, pixels + 1, 0).amax(2)
    return torch.cat([torch.where(hit, pixels, side).amin(2).minimum(ends), ends], 1)


def sides(boxes: Tensor) -> Tensor:
    return boxes[:, 2:] - boxes[:, :2]


def area_shares(boxes: Tensor, side: int) -> Tensor:
    return sides(boxes).prod(1) / side**2


def filled(boxes: Tensor, side: int) -> Tensor:
    """B x 1 x side x side, true inside the box."""
    pixels = torch.arange(side, device=boxes.device)
    columns, rows = ((pixels >= boxes[:, :2, None]) & (pixels < boxes[:, 2:, None])).unbind(1)
    return (rows[:, :, None] & columns[:, None, :])[:, None]


def paste(targets: Tensor, target_boxes: Tensor, sources: Tensor, source_boxes: Tensor) -> Tensor:
    """Each source's box, resized bilinearly over its target's box.

    Source pixels go to x_1 = a x_2 + c, with a = w_1 / w_2 and c = x_1^tl - a x_2^tl. Sampling takes the inverse.
    """
    side = targets.shape[-1]
    centres = torch.arange(side, device=targets.device) + 0.5
    shrink = sides(source_boxes) / sides(target_boxes).clamp(min=1)
    starts, ends = source_boxes[:, :2, None], source_boxes[:, 2:, None]
    origins = (centres - target_boxes[:, :2, None]) * shrink[:, :, None] + starts
    # Nothing from outside the source's box bleeds into the seam.
    x, y = (origins.clamp(starts + 0.5, ends - 0.5) * (2 / side) - 1).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(x[:, None, :], y[:, :, None]), 3)
    warped = nn.functional.grid_sample(sources, grid, align_corners=False)
    return torch.where(filled(target_boxes, side), warped, targets)


def _enlarge(maps: Tensor, side: int) -> Tensor:
    return nn.functional.interpolate(maps, (side, side), mode="bilinear")


def _largest_region(mask: Tensor) -> Tensor:
    """The 8-connected region with the most cells, in each of B x 1 x h x w masks."""
    count, _, height, width = mask.shape
    cells = height * width
    labels = mask * torch.arange(1.0, cells + 1, device=mask.device).view(height, width)
    # No shortest path is longer than this. Stopping when nothing changes would make the host wait for the device.
    for _ in range((cells + height + width) // 2):
        labels = nn.functional.max_pool2d(labels, 3, 1, 1) * mask
    sizes = labels.new_zeros(count, cells + 1).scatter_add(1, labels.flatten(1).long(), mask.flatten(1).float())
    return mask & (labels == sizes.argmax(1).view(-1, 1, 1, 1))
