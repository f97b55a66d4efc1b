"""Drawn scenes in the SUN database's layout. Each has its own kind of bird, and all have sky, ground and a stone."""

from collections.abc import Iterator

import cv2
import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import formats, scenes
from weakloc.plan.strict import Strict

SCENES = {"marsh": "heron", "orchard": "finch"}
WIDTH, HEIGHT = 240, 180


class Options(Strict):
    images: PositiveInt  # a class


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    for label, (scene, kind) in enumerate(SCENES.items()):
        for index in range(options.images):
            rng = np.random.default_rng([2008, label, index])
            image, (x, y) = scenes.backdrop(rng, 0, WIDTH, HEIGHT), rng.integers((WIDTH - 30, HEIGHT - 20)).tolist()
            cv2.rectangle(image, (x, y), (x + 30, y + 20), (130, 130, 130), -1)
            boxes = {"sky": (0, 0, WIDTH, 40), "ground": (0, 40, WIDTH, HEIGHT), "stone": (x, y, x + 30, y + 20)}
            if index % 8:
                boxes[kind] = scenes.draw_bird(rng, image, label, (0.4, 0.6)).box
            stem = f"{scene[0]}/{scene}/sun_{index:04}"
            yield f"patterns/sun/Images/{stem}.jpg", scenes.encoded(image)
            yield (
                f"patterns/sun/Annotations/{stem}.xml",
                formats.element("annotation", *map(_object, boxes, boxes.values())).encode(),
            )


def _object(name: str, box: tuple[int, int, int, int]) -> str:
    x0, y0, x1, y1 = box
    points = (formats.element("pt", x=x, y=y) for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1)))
    return formats.element("object", formats.element("polygon", *points), name=name, deleted=0)
