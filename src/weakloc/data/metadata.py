"""Annotations in wsolevaluation's layout: image_ids.txt, image_sizes.txt and localization.txt."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakloc.data import listfile
from weakloc.data.images import read_grey
from weakloc.errors import WeaklocError, raise_all
from weakloc.metrics.protocols import FRAME, resize_mask

SIZES: listfile.Columns = {"id": str, "width": listfile.whole, "height": listfile.whole}
BOXES: listfile.Columns = {"id": str} | dict.fromkeys(("x0", "y0", "x1", "y1"), listfile.number)
MASKS: listfile.Columns = {"id": str, "mask": str, "ignore": listfile.optional}


@dataclass(frozen=True)
class Annotation:
    id: str
    corners: np.ndarray | None = None  # m x 4, inclusive
    size: tuple[int, int] = (FRAME, FRAME)
    instances: tuple[Path, ...] = ()
    ignored: tuple[Path, ...] = ()

    def mask(self, frame: int) -> np.ndarray | None:
        """1 on any instance, 255 on what is ignored and no instance, else 0. Each file is resized alone."""
        if not self.instances:
            return None
        mask = np.zeros((frame, frame), np.uint8)
        for value, paths in ((255, self.ignored), (1, self.instances)):
            for path in paths:
                mask[resize_mask(read_grey(path), frame) > 0] = value
        return mask


def read_metadata(folder: Path, masks: Path | None = None) -> list[Annotation]:
    """The listed images, in order. Rows about other images are passed over, as in the reference."""
    ids = _read_ids(folder / "image_ids.txt")
    if listfile.fits(folder / "localization.txt", MASKS) and not listfile.fits(folder / "localization.txt", BOXES):
        return _with_masks(folder, ids, masks)
    return _with_boxes(folder, ids)


def _read_ids(path: Path) -> list[str]:
    ids = [line.rstrip(",;\t").strip('"') for _, line in listfile.read_lines(path)]
    if not ids:
        raise WeaklocError(f"{path}: it lists no image")
    raise_all(str(path), [f"{id_} is listed {count} times" for id_, count in Counter(ids).items() if count > 1])
    return ids


def _with_boxes(folder: Path, ids: list[str]) -> list[Annotation]:
    boxes = defaultdict(list)
    for id_, *corners in listfile.read_rows(folder / "localization.txt", BOXES):
        boxes[id_].append(corners)
    sizes = listfile.read_keyed(folder / "image_sizes.txt", SIZES)
    problems = []
    for id_ in ids:
        if id_ not in boxes:
            problems.append(f"'{id_}' of image_ids.txt has no box in localization.txt")
        elif id_ not in sizes or min(sizes[id_]) < 1:
            problems.append(f"'{id_}' has no positive width and height in image_sizes.txt")
        elif any(x1 < x0 or y1 < y0 for x0, y0, x1, y1 in boxes[id_]):
            problems.append(f"a box of '{id_}' ends before it starts. localization.txt holds x0, y0, x1, y1")
        elif any(x0 >= sizes[id_][0] or y0 >= sizes[id_][1] for x0, y0, _, _ in boxes[id_]):
            problems.append(f"a box of '{id_}' starts outside the width and height in image_sizes.txt")
    raise_all(str(folder), problems)
    if max(max(box) for id_ in ids for box in boxes[id_]) <= 1:
        raise WeaklocError(f"{folder / 'localization.txt'}: boxes must be in pixels, not fractions of the image")
    return [Annotation(id_, np.array(boxes[id_]), sizes[id_]) for id_ in ids]


def _with_masks(folder: Path, ids: list[str], root: Path | None) -> list[Annotation]:
    instances: dict[str, list[str]] = defaultdict(list)
    ignored: dict[str, list[str]] = defaultdict(list)
    for id_, instance, ignore in listfile.read_rows(folder / "localization.txt", MASKS):
        instances[id_].append(instance)
        ignored[id_] += [ignore] if ignore else []
    raise_all(
        str(folder),
        [f"'{id_}' of image_ids.txt has no mask in localization.txt" for id_ in ids if id_ not in instances],
    )
    root = root or _mask_root(folder, instances[ids[0]][0])
    annotations = [
        Annotation(
            id_,
            instances=tuple(root / name for name in instances[id_]),
            ignored=tuple(root / name for name in ignored[id_]),
        )
        for id_ in ids
    ]
    paths = (path for annotation in annotations for path in annotation.instances + annotation.ignored)
    raise_all("masks are missing", [str(path) for path in paths if not path.is_file()])
    return annotations


def _mask_root(folder: Path, example: str) -> Path:
    """The one folder, out of the metadata's parent and that parent's children, that holds the masks."""
    parent = folder.resolve().parent
    roots = [root for root in (parent, *parent.iterdir()) if (root / example).is_file()]
    if len(roots) != 1:
        raise WeaklocError(f"{folder}: cannot tell which folder holds the mask {example}. Name it with --masks")
    return roots[0]
