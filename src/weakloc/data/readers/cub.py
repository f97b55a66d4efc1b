"""CUB-200-2011 (Wah et al., 2011)."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from weakloc.data.images import read_grey
from weakloc.data.listfile import Columns, number, read_keyed, whole
from weakloc.data.records import Box, Listing, Record
from weakloc.errors import raise_all
from weakloc.plan.strict import Strict

LISTS: dict[str, Columns] = {
    "images.txt": {"id": whole, "path": str},
    "image_class_labels.txt": {"id": whole, "class": whole},
    "train_test_split.txt": {"id": whole, "is_train": whole},
    "bounding_boxes.txt": {"id": whole} | dict.fromkeys(("x", "y", "width", "height"), number),
}


class Options(Strict):
    classes: list[int] | None = None  # CUB's own ids; all, unless given


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    root = folders["images"]
    names = read_keyed(root / "classes.txt", {"id": whole, "name": str})
    lists = {name: read_keyed(root / name, columns) for name, columns in LISTS.items()}
    paths, classes, is_train, boxes = lists.values()
    kept = sorted(set(options.classes or names))

    problems = [f"{name} has no line for image {id_}" for id_ in paths for name in lists if id_ not in lists[name]]
    problems += [
        f"classes.txt has no class {id_}" for id_ in sorted({*kept, *(c for (c,) in classes.values())} - {*names})
    ]
    problems += [
        f"train_test_split.txt: image {id_} has {flag}, not 0 or 1"
        for id_, (flag,) in is_train.items()
        if flag not in (0, 1)
    ]
    raise_all(str(root), problems)

    labels = {id_: label for label, id_ in enumerate(kept)}
    records = []
    for id_, (path,) in sorted(paths.items()):
        if (label := labels.get(classes[id_][0])) is None:
            continue
        x, y, width, height = boxes[id_]
        mask = partial(_read_mask, (folders["masks"] / path).with_suffix(".png")) if "masks" in folders else None
        split = "train" if is_train[id_][0] else "test"
        box = Box(label, (x, y, x + width, y + height))
        records.append(Record(path, root / "images" / path, (label,), (split,), (box,), mask))
    return Listing([_readable(names[id_][0]) for id_ in kept], records, far_corner=0)


def _readable(name: str) -> str:
    """001.Black_footed_Albatross -> Black footed Albatross"""
    return name.split(".", 1)[-1].replace("_", " ")


def _read_mask(path: Path) -> np.ndarray:
    """Grey levels give the share of annotators who marked the pixel. The majority decides."""
    return (read_grey(path) >= 128).astype(np.uint8)
