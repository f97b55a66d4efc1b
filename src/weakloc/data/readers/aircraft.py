"""FGVC-Aircraft (Maji et al., 2013), by variant."""

from collections.abc import Mapping
from pathlib import Path

from weakloc.data.listfile import number, read_keyed
from weakloc.data.names import read_names, read_phrases
from weakloc.data.records import Box, Listing, Record
from weakloc.errors import raise_all
from weakloc.plan.strict import Strict

COPYRIGHT_STRIP = 20  # rows at the bottom of every image


def read(folders: Mapping[str, Path], options: Strict) -> Listing:
    root = folders["images"]
    labels = {name: label for label, name in enumerate(read_names(root / "variants.txt"))}
    boxes = read_keyed(root / "images_box.txt", {"id": str} | dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), number))
    records, problems = [], []
    for splits in (("train", "trainval"), ("val", "trainval"), ("test",)):
        for id_, variant in read_phrases(root / f"images_variant_{splits[0]}.txt").items():
            if variant not in labels:
                problems.append(f"variants.txt has no '{variant}', the variant of {id_}")
            elif id_ not in boxes:
                problems.append(f"images_box.txt has no line for {id_}")
            else:
                x0, y0, x1, y1 = boxes[id_]
                box = Box(labels[variant], (x0 - 1, y0 - 1, x1, y1))
                records.append(Record(id_, root / "images" / f"{id_}.jpg", (box.label,), splits, (box,)))
    raise_all(str(root), problems)
    return Listing(list(labels), records, trim_bottom=COPYRIGHT_STRIP)
