"""The XML annotation of one image, as VOC and ILSVRC write it."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from weakloc.data.listfile import number
from weakloc.errors import WeaklocError

MOST_BYTES = 2**26
CORNERS = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class Object:
    name: str
    corners: tuple[float, ...]  # as written: the two datasets count differently
    flags: tuple[bool, ...]  # difficult, truncated, occluded


@dataclass(frozen=True)
class Annotation:
    filename: str
    size: tuple[int, int] | None
    objects: list[Object]


def read_annotation(path: Path) -> Annotation:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise WeaklocError(f"{path}: it is larger than {MOST_BYTES // 2**20} MiB, which is the limit")
        return parse_annotation(path.read_bytes(), path)
    except OSError as error:
        raise WeaklocError(f"{path}: {error.strerror}") from error


def parse_annotation(content: bytes, place: object) -> Annotation:
    try:
        root = ElementTree.fromstring(content.lstrip())
        if root.tag != "annotation":
            raise ValueError(f"expected <annotation>, but found <{root.tag}>")
        # Some tools write no size, or zeros.
        width, height = (round(number(_text(root, f"size/{side}") or "0")) for side in ("width", "height"))
        # Direct children only: a person's <part> elements have names and boxes too.
        objects = [_object(element) for element in root.findall("object")]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise WeaklocError(f"{place}: {error}") from error
    return Annotation(_text(root, "filename"), (width, height) if width > 0 and height > 0 else None, objects)


def _object(element: ElementTree.Element) -> Object:
    if not (name := _text(element, "name")):
        raise ValueError("an object has no name")
    written = [_text(element, f"bndbox/{corner}") for corner in CORNERS]
    try:
        corners = tuple(map(number, written))
    except ValueError as error:
        raise ValueError(f"the box of a '{name}' needs numbers for {', '.join(CORNERS)}, but has {written}") from error
    flags = tuple(
        _text(element, flag).lower() in ("1", "true", "yes") for flag in ("difficult", "truncated", "occluded")
    )
    return Object(name, corners, flags)


def _text(element: ElementTree.Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
