"""The dense CRF's settings, apart from the CRF so that configuration can hold them without importing Numba."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from weakloc.plan.strict import Strict

Weight = Annotated[float, Field(ge=0, le=1e4)]
Scale = Annotated[float, Field(ge=0.01)]  # a Gaussian's standard deviation


class CrfOptions(Strict):
    """The defaults are SEC's at test time."""

    iterations: NonNegativeInt = 10
    appearance_weight: Weight = 10
    appearance_scale: Scale = 80  # in pixels
    colour_scale: Scale = 13  # in levels of 0..255
    smoothness_weight: Weight = 3
    smoothness_scale: Scale = 3  # in pixels
