"""What every reader gives. Boxes are (x0, y0, x1, y1) in 0-based half-open pixels; labels count from 0."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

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
    size: tuple[int, int] | None = None  # the width and height that the annotation states; another is an error
    loose_boxes: bool = False  # instead, scale the boxes from `size`, and drop those that miss the image
    keypoints: tuple[tuple[int, float, float], ...] = ()  # the visible ones: which, x, y
    unsure: tuple[int, ...] = ()  # classes that count as neither present nor absent
    span: tuple[int, int] | None = None  # offset and length, where `image` is a tar file
    content: Callable[[], bytes] | None = None  # makes the image's file, which `image` then only names
    problem: str = ""  # what is wrong with its annotation; packing reports it with all the others


@dataclass(frozen=True)
class Listing:
    classes: list[str]
    records: Sequence[Record]
    mask_kind: MaskKind = "object"
    # What the field adds to a half-open far corner before it reads the box as inclusive. That should be
    # -1, but on CUB it adds nothing, and the protocols must follow it.
    far_corner: int = -1
    any_mask_size: bool = False  # masks cover the whole image at a resolution of their own
    notes: dict[str, Any] = field(default_factory=dict)  # kept as `Pack.notes`
    # These three change pictures, which are then encoded again. Annotations move with them.
    upright: bool = False  # apply EXIF rotation. Annotations are taken to be upright, unless their size says otherwise
    longest_side: int | None = None  # shrink larger pictures
    trim_bottom: int = 0  # cut off this many rows

    def counts(self) -> Counter[str]:
        """Images per split, and `classes`."""
        return Counter(split for record in self.records for split in record.splits) + Counter(classes=len(self.classes))


class Grouped(Sequence[Record]):
    """Records that are made a group at a time, so that a million are never in memory together."""

    def __init__(self, groups: Sequence[tuple[int, Callable[[], list[Record]]]]) -> None:
        """Each group is its length, and the function that makes it."""
        self._starts = [0, *accumulate(length for length, _ in groups)]
        self._group = lru_cache(1)(lambda number: groups[number][1]())

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Record]:
        for number in range(len(self._starts) - 1):
            yield from self._group(number)

    def __getitem__(self, index: Any) -> Any:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        number = bisect_right(self._starts, rows) - 1
        return self._group(number)[rows - self._starts[number]]
