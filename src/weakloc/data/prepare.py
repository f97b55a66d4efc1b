"""One record on its way into a pack: read, checked against its annotation, and changed if the listing asks."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from weakloc.data import images
from weakloc.data.images import Size
from weakloc.data.records import VOID, Listing, Record
from weakloc.errors import WeaklocError, within


@dataclass(frozen=True)
class Prepared:
    record: Record  # its boxes and keypoints are in the pixels of `image`
    size: Size
    image: bytes
    mask: bytes  # a PNG, or nothing
    remark: str = ""


def prepare(listing: Listing, record: Record) -> Prepared | str:
    """Or what is wrong with the record."""
    if record.problem:
        return record.problem
    try:
        mask = record.mask() if record.mask else None
        with within(f"{record.image}: {record.id}" if record.span else record.image):
            return _prepared(listing, record, mask)
    except OSError as error:
        return f"{error.filename or record.image}: {error.strerror}"
    except WeaklocError as error:
        return str(error)


def _prepared(listing: Listing, record: Record, mask: np.ndarray | None) -> Prepared:
    content = _content(record)
    stored = images.verified_size(content)
    orientation = images.orientation(content) if listing.upright else 1
    shown = (stored[1], stored[0]) if orientation >= 5 else stored
    # Annotation tools show photos upright. Only a stated size can tell that one did not.
    stated = record.size or (None if mask is None else mask.shape[::-1])
    size, pending = (stored, orientation) if stated == stored != shown else (shown, 1)

    remark = ""
    if record.size not in (None, size):
        assert record.size
        remark = "it is {} x {}, but its annotation says {} x {}".format(*size, *record.size)
        if not record.loose_boxes:
            raise WeaklocError(remark)
        record = _mapped(record, np.diag(np.divide(size, record.size)))
    record = _inside(record, size)
    if mask is not None:
        _check_mask(listing, mask, size)

    if pending != 1:
        record = _turned(record, pending, size)
        mask = None if mask is None else np.asarray(images.turned(Image.fromarray(mask), pending))
    size = images.fitted(shown, listing.longest_side or max(shown))
    if size != shown:
        record = _mapped(record, np.diag(np.divide(size, shown)))
        mask = None if mask is None else images.resize_indices(mask, size)
    if size != shown or orientation != 1 or listing.trim_bottom:
        if size[1] <= listing.trim_bottom:
            raise WeaklocError(f"nothing is left of it without its last {listing.trim_bottom} rows")
        picture = images.decode(content, upright=listing.upright, at_least=min(size))
        picture = picture.resize(size, Image.Resampling.BICUBIC)
        size = (size[0], size[1] - listing.trim_bottom)
        content = images.encode(picture.crop((0, 0, *size)))
        record = _inside(record, size)
        mask = mask[: size[1]] if mask is not None and listing.trim_bottom else mask
    return Prepared(record, size, content, b"" if mask is None else images.encode_indices(mask), remark)


def _content(record: Record) -> bytes:
    if record.content:
        return record.content()
    if record.span is None:
        return images.read_file(record.image)
    offset, length = record.span
    with record.image.open("rb", buffering=0) as file:
        file.seek(offset)
        return file.read(min(length, images.MOST_BYTES))


def _inside(record: Record, size: Size) -> Record:
    """With its boxes clipped to the image."""
    if not record.boxes:
        return record
    width, height = size
    boxes = []
    for box in record.boxes:
        x0, y0, x1, y1 = box.corners
        x0, y0, x1, y1 = max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
        if x0 < x1 and y0 < y1:
            boxes.append(replace(box, corners=(x0, y0, x1, y1)))
        elif not record.loose_boxes:
            raise WeaklocError(f"its box {box.corners} is empty, or outside its {width} x {height} pixels")
    return replace(record, boxes=tuple(boxes))


def _check_mask(listing: Listing, mask: np.ndarray, size: Size) -> None:
    if mask.shape[::-1] != size and not listing.any_mask_size:
        raise WeaklocError("it is {} x {}, but its mask is {} x {}".format(*size, *mask.shape[::-1]))
    highest = len(listing.classes) if listing.mask_kind == "classes" else 1
    if (stray := (mask > highest) & (mask != VOID)).any():
        raise WeaklocError(f"its mask holds {mask[stray][0]}, but only 0 to {highest} and {VOID} have a meaning")


def _turned(record: Record, orientation: int, size: Size) -> Record:
    """The orientations 5 to 8 mirror no axis, either or both, and then swap the two."""
    mirrored, swap = np.array([orientation in (7, 8), orientation in (6, 7)]), np.eye(2)[::-1]
    return _mapped(record, np.diag(1 - 2 * mirrored) @ swap, (mirrored * size) @ swap)


def _mapped(record: Record, matrix: np.ndarray, shift: np.ndarray | float = 0) -> Record:
    """With every point p at p @ matrix + shift."""
    boxes = []
    for box in record.boxes:
        x0, y0, x1, y1 = np.sort(np.reshape(box.corners, (2, 2)) @ matrix + shift, 0).ravel().tolist()
        boxes.append(replace(box, corners=(x0, y0, x1, y1)))
    keypoints = tuple((which, x, y) for which, *point in record.keypoints for x, y in [point @ matrix + shift])
    return replace(record, boxes=tuple(boxes), keypoints=keypoints)
