"""CUB-200-2011 with CUBV2 (Choe et al., 2020) as the split `v2`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from weakloc.data.metadata import read_metadata
from weakloc.data.readers import cub
from weakloc.data.readers.openimages import read_labels
from weakloc.data.records import Box, Listing, Record
from weakloc.errors import WeaklocError
from weakloc.plan.strict import Strict


def read(folders: Mapping[str, Path], options: Strict) -> Listing:
    listing, labels = cub.read(folders, cub.Options()), read_labels(folders["lists"])
    records = list(listing.records)
    for item in read_metadata(folders["lists"]):
        if item.corners is None or (label := labels[item.id]) >= len(listing.classes):
            raise WeaklocError(f"{folders['lists']}: {item.id} needs a box, and a class of CUB-200-2011")
        # The corners stay as listed, since the protocols read every far corner of CUB as inclusive.
        boxes = tuple(Box(label, tuple(corners)) for corners in item.corners.tolist())
        records.append(Record(item.id, folders["v2"] / item.id, (label,), ("v2",), boxes, size=item.size))
    return replace(listing, records=records)


def census(folders: Mapping[str, Path], options: Strict) -> dict[str, int]:
    return cub.census(folders, cub.Options())
