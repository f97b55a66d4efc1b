"""What a recipe may hold under `train.augment`."""

from weakloc.plan.fields import Side
from weakloc.plan.strict import Strict


class Augmentation(Strict):
    resize: Side = 256  # images are squashed to this side, then cropped at random to the recipe's size
    flip: bool = True
