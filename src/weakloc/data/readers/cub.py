"""CUB-200-2011 (Wah et al., 2011)."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from weakloc.data.images import read_grey
from weakloc.data.listfile import Columns, number, read_keyed, read_rows, whole
from weakloc.data.names import read_phrases
from weakloc.data.records import Box, Listing, Record
from weakloc.errors import raise_all
from weakloc.plan.strict import Strict

Keypoints = dict[int, list[tuple[int, float, float]]]
LISTS: dict[str, Columns] = {
    "images.txt": {"id": whole, "path": str},
    "image_class_labels.txt": {"id": whole, "class": whole},
    "train_test_split.txt": {"id": whole, "is_train": whole},
    "bounding_boxes.txt": {"id": whole} | dict.fromkeys(("x", "y", "width", "height"), number),
}


class Options(Strict):
    classes: list[int] | None = None  # CUB's own ids; all, unless given


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    names, keypoints = _read_parts(folders["images"] / "parts")
    return replace(_listing(folders, options, keypoints), notes={"keypoints": names})


def census(folders: Mapping[str, Path], options: Options) -> dict[str, int]:
    return _listing(folders, options, {}).counts() if "images" in folders else {}


def _listing(folders: Mapping[str, Path], options: Options, keypoints: Keypoints) -> Listing:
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
        points = tuple(keypoints.get(id_, ()))
        records.append(Record(path, root / "images" / path, (label,), (split,), (box,), mask, keypoints=points))
    return Listing([_readable(names[id_][0]) for id_ in kept], records, far_corner=0)


def _read_parts(folder: Path) -> tuple[list[str], Keypoints]:
    """The parts' names, and each image's visible parts. Many copies leave this folder out."""
    if not folder.is_dir():
        return [], {}
    names = read_phrases(folder / "parts.txt")
    order = {id_: which for which, id_ in enumerate(names)}
    columns: Columns = {"id": whole, "part": str, "x": number, "y": number, "visible": whole}
    rows = read_rows(folder / "part_locs.txt", columns)
    raise_all(str(folder), [f"parts.txt has no part {part}" for part in sorted({row[1] for row in rows} - {*order})])
    keypoints = defaultdict(list)
    for id_, part, x, y, visible in rows:
        if visible:
            keypoints[id_].append((order[part], x, y))
    return list(names.values()), keypoints


def _readable(name: str) -> str:
    """001.Black_footed_Albatross -> Black footed Albatross"""
    return name.split(".", 1)[-1].replace("_", " ")


def _read_mask(path: Path) -> np.ndarray:
    """Grey levels give the share of annotators who marked the pixel. The majority decides."""
    return (read_grey(path) >= 128).astype(np.uint8)
