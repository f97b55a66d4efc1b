"""Scenes with outlined objects, as the SUN database keeps them: Images/b/bathroom/x.jpg, and LabelMe's XML likewise.

The scene is the class. The note `objects` holds each test image's names and outlines, in shares of its sides.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

import numpy as np
from pydantic import PositiveInt

from weakloc.data import images
from weakloc.data.listfile import number
from weakloc.data.names import images_under
from weakloc.data.readers.folders import dealt
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError, within
from weakloc.plan.fields import Share
from weakloc.plan.strict import Strict


class Options(Strict):
    classes: PositiveInt = 10  # those with the most annotated images
    test_share: Share = 0.5


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    photos, annotations = folders["scenes"] / "Images", folders["scenes"] / "Annotations"
    scenes = defaultdict(list)
    for name in images_under(photos) if photos.is_dir() else ():
        if (annotations / name).with_suffix(".xml").is_file():
            scenes["/".join(part for part in PurePosixPath(name).parts[:-1] if len(part) > 1)].append(name)
    if len(scenes) < 2:
        raise WeaklocError(
            f"{folders['scenes']}: it needs two scenes' folders in Images, with XML files in Annotations"
        )
    classes = sorted(sorted(scenes, key=lambda scene: -len(scenes[scene]))[: options.classes])
    records = [
        Record(name, photos / name, (label,), (split,))
        for label, scene in enumerate(classes)
        for name, split in dealt(scenes[scene], options.test_share)
    ]
    tested = (record for record in records if "test" in record.splits)
    objects = {one.id: _objects((annotations / one.id).with_suffix(".xml"), one.image) for one in tested}
    return Listing(classes, records, notes={"objects": objects})


def _objects(path: Path, photo: Path) -> list[tuple[str, list[list[float]]]]:
    with within(photo):
        size = images.stored_size(images.read_file(photo))
    found = []
    try:
        for item in ElementTree.fromstring(path.read_bytes().lstrip()).findall("object"):
            points = [
                [number((point.findtext(axis) or "").strip()) for axis in "xy"] for point in item.findall("polygon/pt")
            ]
            if points and (item.findtext("deleted") or "").strip() != "1":
                found.append(((item.findtext("name") or "").strip().lower(), np.divide(points, size).round(3).tolist()))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise WeaklocError(f"{path}: {error}") from error
    return found
