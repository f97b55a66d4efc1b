"""Boxes as CSV, VOC XML, COCO JSON or YOLO text. Each file is made piece by piece, so memory stays flat."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

from weakloc import __version__
from weakloc.report import escape

NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Box(NamedTuple):
    """In 0-based half-open pixels of the picture as people see it."""

    label: str
    score: float
    x0: int
    y0: int
    x1: int
    y1: int


class Entry(NamedTuple):
    """A photo's boxes. Its own files are named `stem`, plus an extension."""

    image: str
    stem: str
    width: int
    height: int
    boxes: list[Box]


Entries = Iterable[Entry]  # it may be gone through several times


@dataclass(frozen=True)
class Format:
    """Both kinds of writer also take the class names. `{}` in a name stands for a photo's stem."""

    files: dict[str, Callable[[Entries, list[str]], Iterable[str]]]
    photo_files: dict[str, Callable[[Entry, list[str]], str]] = field(default_factory=dict)
    copies: str = "images/{}.jpg"  # where the format's readers look for the photos


def _csv(entries: Entries, classes: list[str]) -> Iterator[str]:
    yield ",".join(("image", *Box._fields)) + "\n"
    for entry in entries:
        rows = [(escape.spreadsheet(entry.image), escape.spreadsheet(box.label), *box[1:]) for box in entry.boxes]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        yield text.getvalue()


def _voc(entry: Entry, classes: list[str]) -> str:
    """VOC's pixels count from 1, and both corners are inclusive."""

    def add(parent: ElementTree.Element, **children: object) -> ElementTree.Element:
        for tag, value in children.items():
            ElementTree.SubElement(parent, tag).text = NOT_IN_XML.sub("\ufffd", str(value))
        return parent

    root = add(ElementTree.Element("annotation"), filename=entry.image)
    add(ElementTree.SubElement(root, "size"), width=entry.width, height=entry.height, depth=3)
    add(root, segmented=0)
    for box in entry.boxes:
        found = ElementTree.SubElement(root, "object")
        add(found, name=box.label, pose="Unspecified", truncated=0, difficult=0, score=box.score)
        add(ElementTree.SubElement(found, "bndbox"), xmin=box.x0 + 1, ymin=box.y0 + 1, xmax=box.x1, ymax=box.y1)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"


def _stems(entries: Entries, classes: list[str]) -> Iterator[str]:
    return (f"{entry.stem}\n" for entry in entries)


def _coco(entries: Entries, classes: list[str]) -> Iterator[str]:
    """Images, annotations and categories count from 1."""
    category = {name: id_ for id_, name in enumerate(classes, 1)}
    boxes = ((image, box) for image, entry in enumerate(entries, 1) for box in entry.boxes)
    lists: dict[str, Iterable[dict[str, object]]] = {
        "licenses": [],
        "categories": ({"id": id_, "name": name, "supercategory": ""} for name, id_ in category.items()),
        "images": (
            {"id": id_, "file_name": entry.image, "width": entry.width, "height": entry.height}
            for id_, entry in enumerate(entries, 1)
        ),
        "annotations": (
            {"id": id_, "image_id": image, "category_id": category[label], "score": score, "iscrowd": 0}
            | {"bbox": [x0, y0, x1 - x0, y1 - y0], "area": (x1 - x0) * (y1 - y0)}
            for id_, (image, (label, score, x0, y0, x1, y1)) in enumerate(boxes, 1)
        ),
    }
    yield '{"info": ' + json.dumps({"description": f"Boxes predicted by weakloc {__version__}"})
    for key, items in lists.items():
        yield f',\n"{key}": ['
        yield from (f"{',' if at else ''}\n{json.dumps(item)}" for at, item in enumerate(items))
        yield "]"
    yield "}\n"


def _yolo(entry: Entry, classes: list[str]) -> str:
    """The class from 0, then the centre and the size as shares of the picture."""
    lines = []
    for label, _, x0, y0, x1, y1 in entry.boxes:
        shares = (
            (x0 + x1) / 2 / entry.width,
            (y0 + y1) / 2 / entry.height,
            (x1 - x0) / entry.width,
            (y1 - y0) / entry.height,
        )
        lines.append(f"{classes.index(label)} {' '.join(f'{share:.6f}' for share in shares)}\n")
    return "".join(lines)


def _yolo_data(entries: Entries, classes: list[str]) -> Iterator[str]:
    yield "train: images\nval: images  # replace with photos that you have checked\nnames:\n"
    yield from (f"  {at}: {json.dumps(name, ensure_ascii=False)}\n" for at, name in enumerate(classes))


def class_list(entries: Entries, classes: list[str]) -> Iterator[str]:
    return (f"{' '.join(name.split())}\n" for name in classes)


FORMATS = {
    "csv": Format({"boxes.csv": _csv}),
    "voc": Format({"ImageSets/Main/train.txt": _stems}, {"Annotations/{}.xml": _voc}, "JPEGImages/{}.jpg"),
    "coco": Format({"boxes.json": _coco}),
    "yolo": Format({"classes.txt": class_list, "data.yaml": _yolo_data}, {"labels/{}.txt": _yolo}),
}
