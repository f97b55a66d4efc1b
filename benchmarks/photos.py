"""Generated JPEG files of the size of CUB's and ILSVRC's, as class folders and as a pack with masks and boxes."""

from pathlib import Path

import numpy as np

from weakloc.data.demo import scenes
from weakloc.data.pack import write_pack
from weakloc.data.packed import Pack
from weakloc.data.records import Box, Listing, Record

CLASSES = 8


def make_photos(folder: Path, train: int, test: int = 0) -> tuple[Path, Pack]:
    """The files are `photos/<split>/<label>/<id>.jpg`."""
    rng, records = np.random.default_rng(0), []
    for index in range(train + test):
        label, split = index % CLASSES, "train" if index < train else "test"
        image = scenes.backdrop(rng, scenes.habitat_of(rng, label), 500, 375)
        bird = scenes.draw_bird(rng, image, label)
        grainy = (image + 6 * rng.standard_normal((*image.shape[:2], 1), np.float32)).clip(0, 255).astype(np.uint8)
        path = folder / "photos" / split / str(label) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(scenes.encoded(grainy))
        records.append(Record(str(index), path, (label,), (split,), (Box(label, bird.box),), bird.mask.copy))
    write_pack(Listing([str(label) for label in range(CLASSES)], records), folder / "pack", "photos", "photos")
    return folder / "photos", Pack(folder / "pack")
