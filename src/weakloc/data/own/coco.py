"""COCO's JSON for object detection. An image's labels are the categories of its annotations."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from weakloc.data.jsonfile import read_json
from weakloc.data.own.collection import Corners, Photo, split_named
from weakloc.data.own.files import Finder
from weakloc.errors import raise_all, within

SNIFFED_BYTES = 2**16


class Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class Category(BaseModel):
    id: int | str
    name: str


class Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: Corners | tuple[()] | None = None  # x, y, width, height


class Document(BaseModel):
    images: list[Image]
    categories: list[Category]
    annotations: list[Annotation]


def is_coco(path: Path) -> bool:
    """Other JSON lies among photos too: sidecars, and COCO's own captions, keypoints and unlabelled test lists."""
    if path.suffix.lower() != ".json" or path.name.startswith(("captions_", "person_keypoints_", "image_info_")):
        return False
    with path.open("rb") as file:
        return bool(re.search(rb'"(images|annotations|categories)"\s*:\s*\[', file.read(SNIFFED_BYTES)))


def read(path: Path, finder: Finder) -> Iterator[Photo]:
    document = read_json(path, Document, "COCO annotations")
    names = {category.id: category.name for category in document.categories}
    annotations: dict[int | str, list[Annotation]] = {image.id: [] for image in document.images}
    problems = ["two images have one id"] if len(annotations) < len(document.images) else []
    for at, annotation in enumerate(document.annotations):
        if annotation.image_id not in annotations:
            problems.append(f"annotations.{at}: no image has the id {annotation.image_id!r}")
        elif annotation.category_id not in names:
            problems.append(f"annotations.{at}: no category has the id {annotation.category_id!r}")
        else:
            annotations[annotation.image_id].append(annotation)
    raise_all(str(path), problems)

    # annotations/instances_val2017.json describes the folder val2017, and valid/_annotations.coco.json its own.
    part = next(filter(split_named, [*re.split(r"[\W_]", path.stem), path.parent.name]), "")
    near = [path.parent / part, path.parent, path.parent.parent / part, path.parent.parent / "images" / part]
    for image in document.images:
        found = annotations[image.id]
        with within(path):
            photo = finder.find(image.file_name, *near)
        boxes = tuple((names[one.category_id], _corners(*one.bbox)) for one in found if one.bbox)
        size = (image.width, image.height) if image.width and image.height else None
        yield Photo(photo, tuple(names[one.category_id] for one in found), split_named(part), boxes, size)


def _corners(x: float, y: float, width: float, height: float) -> Corners:
    return x, y, x + width, y + height
