"""What every reader gives. Boxes are (x0, y0, x1, y1) in 0-based half-open pixels; labels count from 0."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

VOID = 255
# In an `object` mask, 1 is the image's class. In a `classes` mask, label k is k + 1. 0 is the background.
MaskKind = Literal["object", "classes"]


@dataclass(frozen=True, slots=True)
class Box:
    label: int
    corners: tuple[float, float, float, float]
    difficult: bool = False
    truncated: bool = False
    occluded: bool = False


@dataclass(frozen=True, slots=True)
class Record:
    id: str
    image: Path
    labels: tuple[int, ...]
    splits: tuple[str, ...]
    boxes: tuple[Box, ...] = ()
    mask: Callable[[], np.ndarray] | None = None  # reads a uint8 array of the image's size


@dataclass(frozen=True)
class Listing:
    classes: list[str]
    records: Sequence[Record]
    mask_kind: MaskKind = "object"
    # What the field adds to a half-open far corner before it reads the box as inclusive. That should be
    # -1, but on CUB it adds nothing, and the protocols must follow it.
    far_corner: int = -1
