"""Annotations in wsolevaluation's layout: image_ids.txt, image_sizes.txt and localization.txt."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from weakloc.data import listfile
from weakloc.data.images import read_grey
from weakloc.errors import WeaklocError, raise_all
from weakloc.metrics.protocols import FRAME, resize_mask


def _file_name(text: str) -> str:
    if not any(character.isalpha() for character in text):
        raise ValueError(text)
    return text


SIZES: listfile.Columns = {"id": str, "width": listfile.whole, "height": listfile.whole}
BOXES: listfile.Columns = {"id": str} | dict.fromkeys(("x0", "y0", "x1", "y1"), listfile.number)
MASKS: listfile.Columns = {"id": str, "mask": _file_name, "ignore": listfile.optional}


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
    listed, truth = listfile.read_lines(folder / "image_ids.txt"), folder / "localization.txt"
    ids = [line.strip('"') for _, line in listed]
    if not ids:
        raise WeaklocError(f"{folder / 'image_ids.txt'}: it lists no image")
    if listfile.fits(truth, BOXES):
        if masks:
            raise WeaklocError(f"{truth}: it lists boxes, not masks. Leave out --masks")
        return _with_boxes(folder, ids)
    if listfile.fits(truth, MASKS):
        return _with_masks(folder, ids, masks)
    lines = listfile.read_lines(truth)
    found = f"its last line is '{lines[-1][1][:200]}'" if lines else "it is empty, as for a training split"
    raise WeaklocError(f"{truth}: expected boxes ({', '.join(BOXES)}) or masks ({', '.join(MASKS)}), but {found}")


def _checked_ids(folder: Path, ids: list[str], annotated: Collection[str], truth: str) -> list[str]:
    """Without a title or header, which can be told from an image where ids are names of image files."""
    suffixes = tuple(Image.registered_extensions())
    first = next((at for at, id_ in enumerate(ids) if id_ in annotated), 0)
    is_image = [id_.lower().endswith(suffixes) for id_ in ids]
    if all(is_image[first:]) and not any(is_image[:first]):
        ids = ids[first:]
    problems = [f"'{id_}' is listed {count} times" for id_, count in Counter(ids).items() if count > 1]
    problems += [f"'{id_}' has no {truth} in localization.txt" for id_ in ids if id_ not in annotated]
    raise_all(str(folder / "image_ids.txt"), problems)
    return ids


def _with_boxes(folder: Path, ids: list[str]) -> list[Annotation]:
    boxes = defaultdict(list)
    for id_, *corners in listfile.read_rows(folder / "localization.txt", BOXES):
        boxes[id_].append(corners)
    ids = _checked_ids(folder, ids, boxes, "box")
    sizes = listfile.read_keyed(folder / "image_sizes.txt", SIZES)
    faults = ((id_, _fault(boxes[id_], *sizes.get(id_, (0, 0)))) for id_ in ids)
    raise_all(str(folder), [f"'{id_}' {fault}" for id_, fault in faults if fault])
    if max(max(box) for id_ in ids for box in boxes[id_]) <= 1:
        raise WeaklocError(f"{folder / 'localization.txt'}: boxes must be in pixels, not fractions of the image")
    return [Annotation(id_, np.array(boxes[id_]), sizes[id_]) for id_ in ids]


def _fault(boxes: list[list[float]], width: int, height: int) -> str | None:
    """Boxes may reach past the edge, as real annotations do, but not in a way that shows the files disagree."""
    if min(width, height) < 1:
        return "has no positive width and height in image_sizes.txt"
    for x0, y0, x1, y1 in boxes:
        if x1 < x0 or y1 < y0:
            return "has a box that ends before it starts. localization.txt holds x0, y0, x1, y1, not width and height"
        if x0 >= width or y0 >= height or max(-x0, x1 - width) > width / 4 or max(-y0, y1 - height) > height / 4:
            return (
                f"has the box {x0:g}, {y0:g}, {x1:g}, {y1:g}, far outside its size of {width} x {height}. "
                "image_sizes.txt holds the original width, then height"
            )
    return None


def _with_masks(folder: Path, ids: list[str], root: Path | None) -> list[Annotation]:
    instances: dict[str, list[str]] = defaultdict(list)
    ignored: dict[str, list[str]] = defaultdict(list)
    for id_, instance, ignore in listfile.read_rows(folder / "localization.txt", MASKS):
        instances[id_].append(instance)
        ignored[id_] += [ignore] if ignore else []
    ids = _checked_ids(folder, ids, instances, "mask")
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
    # Path.is_file would raise on a neighbour that may not be read.
    roots = [root for root in (parent, *parent.iterdir()) if os.path.isfile(root / example)]  # noqa: PTH113
    if len(roots) != 1:
        raise WeaklocError(f"{folder}: cannot tell which folder holds the mask {example}. Name it with --masks")
    return roots[0]
