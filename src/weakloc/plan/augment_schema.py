"""What a recipe may hold under `train.augment`."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveInt

from weakloc.plan.fields import Share, Side
from weakloc.plan.strict import Strict


class RandAugment(Strict):
    """The defaults are DeiT's, which timm calls rand-m9-mstd0.5-inc1."""

    layers: PositiveInt = 2  # operations drawn for each image
    probability: Share = 0.5  # that a drawn operation is applied
    magnitude: Annotated[float, Field(ge=0, le=10)] = 9
    spread: NonNegativeFloat = 0.5  # the magnitude's standard deviation


class Augmentation(Strict):
    resize: Side = 256  # images are squashed to this side, then cropped at random to the recipe's size
    flip: bool = True
    # If given, a crop covers from this share of the photo to all of it, and is resized to the recipe's size.
    least_area: Annotated[float, Field(gt=0, le=1)] | None = None
    rand_augment: RandAugment | None = None
    erase: Share = 0  # the probability that a rectangle of an image is replaced by noise
