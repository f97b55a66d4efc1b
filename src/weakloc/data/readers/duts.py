"""DUTS (Wang et al., CVPR 2017): photos with a mask of their salient objects."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from weakloc.data.images import read_grey
from weakloc.data.names import images_under
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError
from weakloc.plan.strict import Strict


def read(folders: Mapping[str, Path], options: Strict) -> Listing:
    photos, masks = (folders["train"] / f"DUTS-TR-{kind}" for kind in ("Image", "Mask"))
    if not photos.is_dir():
        raise WeaklocError(f"{folders['train']}: it has no folder {photos.name}")
    records = [
        Record(name, photos / name, (0,), ("train",), mask=partial(_mask, (masks / name).with_suffix(".png")))
        for name in images_under(photos)
    ]
    return Listing(["salient"], records, any_mask_size=True)


def _mask(path: Path) -> np.ndarray:
    return (read_grey(path) > 127).astype(np.uint8)
