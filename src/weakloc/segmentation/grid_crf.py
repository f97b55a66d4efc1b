"""The dense CRF on a small grid: exact, batched, and on the model's device. docs/crf.md gives the equations."""

import torch
from torch import Tensor

from weakloc.segmentation.crf_options import CrfOptions

FAINTEST = -25  # a logarithm. Anything less would turn into subnormal numbers, on which a CPU crawls


@torch.no_grad()
def grid_crf(pixels: Tensor, logits: Tensor, options: CrfOptions) -> Tensor:
    """From B x 3 x h x w colours in 0..255 and B x C x h x w logits to probabilities. Position scales are in cells."""
    with torch.autocast(logits.device.type, enabled=False):
        axes = (torch.arange(side, device=logits.device, dtype=torch.float32) for side in logits.shape[2:])
        places = torch.cartesian_prod(*axes).expand(len(logits), -1, -1)
        colours = pixels.float().flatten(2).mT / options.colour_scale
        kernel = _kernel(torch.cat([places / options.appearance_scale, colours], 2), options.appearance_weight)
        kernel += _kernel(places[:1] / options.smoothness_scale, options.smoothness_weight)
        scores = unary = logits.float().flatten(2)
        for _ in range(options.iterations):
            scores = unary.baddbmm(scores.log_softmax(1).clamp_(min=FAINTEST).exp_(), kernel)
        return scores.softmax(1).view(logits.shape)


def _kernel(points: Tensor, weight: float) -> Tensor:
    """weight D^-1/2 K D^-1/2, with K_ij = exp(-|p_i - p_j|^2 / 2) and D its row sums."""
    if points.is_cuda:  # a matrix product would be in TF32, which is too coarse for a difference of squares
        exponents = sum((axis[:, None] - axis[..., None]).square_() for axis in points.unbind(2)) / torch.tensor(-2)
    else:
        centred = points - points.mean(1, keepdim=True)
        halves = centred.square().sum(2, keepdim=True) / 2
        exponents = (-halves - halves.mT).baddbmm_(centred, centred.mT)
    kernel = exponents.clamp_(FAINTEST, 0).exp_()
    scales = (weight / kernel.sum(2, keepdim=True)).sqrt()
    return kernel.mul_(scales).mul_(scales.mT)
