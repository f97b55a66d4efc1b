"""The CAM release's ten views: four corners, the centre, and their mirror images."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from weakloc.methods.base import Method, Prediction
from weakloc.plan.schema import MapSettings

CANVAS, CROP = 32, 28  # cells of the merged map and of one view's, as 256 is to 224
CORNERS = ((0, 0), (0, 2), (2, 0), (2, 2), (1, 1))  # in halves of the margin


def canvas_side(size: int) -> int:
    return round(size * CANVAS / CROP)


def predict(network: Method, images: Tensor, size: int, options: MapSettings) -> Prediction:
    """Probabilities are averaged. Absolute maps are added up, so the border, which fewer views cover, is damped."""
    margin, views = images.shape[-1] - size, []
    for down, across in CORNERS:
        crop = images.narrow(2, margin * down // 2, size).narrow(3, margin * across // 2, size)
        for mirrored in (False, True):
            view = (crop.flip(3) if mirrored else crop).contiguous(memory_format=torch.channels_last)
            views.append((down, across, mirrored, network.predict(view, options)))

    def maps(classes: Tensor) -> Tensor:
        canvas = images.new_zeros(*classes.shape, CANVAS, CANVAS)
        for down, across, mirrored, prediction in views:
            own = prediction.maps(classes).float()
            own = interpolate(own, CROP, mode="bicubic", antialias=own.shape[-1] > CROP).abs()
            top, left = ((CANVAS - CROP) * halves // 2 for halves in (down, across))
            canvas[..., top : top + CROP, left : left + CROP] += own.flip(3) if mirrored else own
        return canvas

    logits = [prediction.logits for *_, prediction in views if prediction.logits is not None]
    if not logits:
        return Prediction(None, maps)
    stacked = torch.stack(logits).float()
    mean = stacked.mean(0) if network.multi_label else stacked.log_softmax(2).logsumexp(0) - math.log(len(views))
    return Prediction(mean, maps)
