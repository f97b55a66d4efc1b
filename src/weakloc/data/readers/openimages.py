"""OpenImages30k, as wsolevaluation lays it out (Choe et al., 2020). Its `val` is the held-out split."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from weakloc.data.listfile import read_keyed, whole
from weakloc.data.metadata import Annotation, read_metadata
from weakloc.data.names import read_names
from weakloc.data.records import Listing, Record
from weakloc.errors import raise_all
from weakloc.metrics.protocols import FRAME
from weakloc.plan.strict import Strict


def read(folders: Mapping[str, Path], options: Strict) -> Listing:
    records = []
    for split in ("train", "val", "test"):
        lists = folders["lists"] / split
        labels = read_labels(lists)
        masks = {} if split == "train" else {a.id: partial(_mask, a) for a in read_metadata(lists, folders["masks"])}
        for id_, label in labels.items():
            records.append(Record(id_, folders["images"] / id_, (label,), (split,), mask=masks.get(id_)))
    # An id is split/class code/file.
    codes = {record.labels[0]: record.image.parent.name for record in records}
    classes = [codes.get(label, str(label)) for label in range(max(codes, default=-1) + 1)]
    return Listing(classes, records, any_mask_size=True)


def read_labels(lists: Path) -> dict[str, int]:
    """The label of each image of a split in wsolevaluation's layout."""
    labels = read_keyed(lists / "class_labels.txt", {"id": str, "class": whole})
    ids = read_names(lists / "image_ids.txt")
    raise_all(str(lists), [f"{id_} has no class in class_labels.txt" for id_ in ids if labels.get(id_, (-1,))[0] < 0])
    return {id_: labels[id_][0] for id_ in ids}


def _mask(annotation: Annotation) -> np.ndarray:
    """At the protocol's size. Mask files are not the size of their images, and resizing twice would move pixels."""
    mask = annotation.mask(FRAME)
    assert mask is not None
    return mask
