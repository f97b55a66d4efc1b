"""Drawn scenes with and without a sign that bears text, as Street View Text and SUN's outdoor photos lie on disk."""

from collections.abc import Iterator

import cv2
import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import scenes
from weakloc.plan.strict import Strict

WORDS = ("HOTEL", "Cafe", "BOOKS", "Market", "PIZZA", "Garage")


class Options(Strict):
    images: PositiveInt  # a class


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    for index in range(2 * options.images):
        rng = np.random.default_rng([2010, index])
        image = scenes.backdrop(rng, int(rng.integers(4)), 240, 180)
        x, y = rng.integers((5, 5), (125, 135)).tolist()
        cv2.rectangle(image, (x, y), (x + 110, y + 40), rng.integers(190, 255, 3).tolist(), -1)
        if index % 2:
            cv2.putText(image, rng.choice(WORDS), (x + 5, y + 30), cv2.FONT_HERSHEY_SIMPLEX, 0.85, (20, 20, 20), 2)
        yield f"patterns/{'svt1/img' if index % 2 else 'outdoor'}/{index:04}.jpg", scenes.encoded(image)
