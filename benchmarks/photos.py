"""Generated JPEG files of the size of CUB's and ILSVRC's, as class folders and as a pack."""

from pathlib import Path

import numpy as np

from weakloc.data.demo import scenes
from weakloc.data.pack import write_pack
from weakloc.data.packed import Pack
from weakloc.data.records import Listing, Record

CLASSES = 8


def make_photos(folder: Path, count: int) -> tuple[Path, Pack]:
    rng, records = np.random.default_rng(0), []
    for index in range(count):
        label = index % CLASSES
        image = scenes.backdrop(rng, scenes.habitat_of(rng, label), 500, 375)
        scenes.draw_bird(rng, image, label)
        grainy = (image + rng.normal(0, 6, (*image.shape[:2], 1))).clip(0, 255).astype(np.uint8)
        path = folder / "photos" / str(label) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(scenes.encoded(grainy))
        records.append(Record(str(index), path, (label,), ("train",)))
    write_pack(Listing([str(label) for label in range(CLASSES)], records), folder / "pack", "photos", "photos")
    return folder / "photos", Pack(folder / "pack")
