"""GAIN's industrial camera, rebuilt by drawing: two orientations of an almost symmetric body, told apart by one mark.

In `train` and `test_1`, the background and the tilt go with the class. In `val` and `test_2` they are new, and do not.
"""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydantic import PositiveInt

from weakloc.data import images
from weakloc.data.records import Box, Listing, Record
from weakloc.plan.fields import Share
from weakloc.plan.strict import Strict

SIDE = 256
BENCHES = ((70, 120, 90), (150, 110, 80))  # each class's usual background
MARK = 0.065  # half of its side, as a share of the picture's


class Options(Strict):
    train: PositiveInt = 350  # images a class
    test: PositiveInt = 50
    boxed: PositiveInt = 20  # the training images of each class that have a box around the mark
    correlation: Share = 1  # how often a biased image has its own class's background and tilt
    seed: int = 0


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    records = []
    for number, split in enumerate(("train", "test_1", "val", "test_2")):
        for index in range(2 * (options.test if number else options.train)):
            rng, label = np.random.default_rng([options.seed, number, index]), index % 2
            setting = None if number > 1 else label if rng.random() < options.correlation else 1 - label
            content, corners = _drawn(rng, label, setting)
            boxes = (Box(label, corners),) if number or index < 2 * options.boxed else ()
            name = f"{split}_{index:04}"
            records.append(Record(name, Path(name), (label,), (split,), boxes, content=content.__bytes__))
    return Listing(["slot up", "socket up"], records)


def _drawn(
    rng: np.random.Generator, label: int, setting: int | None
) -> tuple[bytes, tuple[float, float, float, float]]:
    bench = rng.uniform(60, 170, 3) if setting is None else BENCHES[setting]
    tilt = rng.uniform(-0.9, 0.9) if setting is None else (2 * setting - 1) * rng.uniform(0.15, 0.45)
    image = (
        cv2.resize(np.add(bench, rng.normal(0, 14, (8, 8, 1))), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        .clip(0, 255)
        .astype(np.uint8)
    )
    turn = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]]) * rng.uniform(0.9, 1.1) * SIDE
    centre, shade = rng.uniform(0.44, 0.56, 2) * SIDE, rng.uniform(150, 200)

    def shape(x: float, y: float, across: float, down: float, grey: float, corners: int = 4) -> np.ndarray:
        angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
        outline = np.stack([np.cos(angles), np.sin(angles)], 1) / np.cos(np.pi / corners) * (across, down) + (x, y)
        points = outline @ turn + centre
        cv2.fillPoly(image, [np.round(points * 16).astype(np.int32)], (grey,) * 3, cv2.LINE_AA, shift=4)
        return points

    shape(0, 0, 0.3, 0.2, shade)
    for radius, grey in ((0.12, 40), (0.08, 90), (0.04, 20)):
        shape(0, 0, radius, radius, grey, 32)
    x, y = rng.choice([-0.21, 0.21]), rng.choice([-0.11, 0.11])
    plate = shape(x, y, MARK, MARK, shade)
    if label:
        shape(x, y, 0.04, 0.04, 30, 32)
        shape(x, y, 0.02, 0.02, shade, 32)
    else:
        for offset in (-0.025, 0.025):
            shape(x, y + offset, 0.045, 0.011, 30)
    (x0, y0), (x1, y1) = plate.min(0).tolist(), plate.max(0).tolist()
    noisy = (image + rng.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8)
    return images.encode(Image.fromarray(noisy)), (x0, y0, x1, y1)
