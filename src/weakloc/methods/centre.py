"""The baseline that never looks at the image: a centred Gaussian (Choe et al., CVPR 2020)."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

from weakloc.methods.base import Method, Prediction, Setup
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict


class Options(Strict):
    sigma: PositiveFloat = 0.25  # as a share of the side: 56 pixels at 224


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.sigma = options.sigma

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        side = images.shape[-1]
        offsets = (torch.arange(side, device=images.device) - (side - 1) / 2) / (self.sigma * side)
        profile = torch.exp(-(offsets**2) / 2)
        return Prediction(None, lambda classes: torch.outer(profile, profile)[None, None])
