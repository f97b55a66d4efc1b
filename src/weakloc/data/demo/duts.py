"""Drawn birds in the layout of DUTS."""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import scenes
from weakloc.plan.strict import Strict


class Options(Strict):
    train: PositiveInt


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    for index in range(options.train):
        image, bird = scenes.photo(np.random.default_rng([2017, index]), index)
        yield f"DUTS-TR/DUTS-TR-Image/bird_{index:05}.jpg", scenes.encoded(image)
        yield f"DUTS-TR/DUTS-TR-Mask/bird_{index:05}.png", scenes.encoded(bird.mask * 255, "PNG")
