"""Drawn birds in class folders, in the forms that the transfer sets take."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from pydantic import PositiveInt

from weakloc.data.demo import formats, scenes
from weakloc.plan.strict import Strict


class Options(Strict):
    classes: PositiveInt = 4
    images: PositiveInt = 10  # a class
    root: str
    path: str = "bird_{label}/image_{index:04}.jpg"  # under the root, and in the lists
    archives: list[str] = []  # to wrap the images in, innermost first
    lists: list[str] = []  # images are dealt to these in turn
    grey: bool = False
    seed: int = 0


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    paths, made = [], []
    for label in range(options.classes):
        for index in range(options.images):
            image, _ = scenes.photo(np.random.default_rng([options.seed, 5, label, index]), label)
            paths.append(options.path.format(label=label, index=index))
            content = scenes.encoded(Image.fromarray(image).convert("L" if options.grey else "RGB"))
            made.append((f"{options.root}/{paths[-1].lstrip('/')}", content))
    for name in options.archives:
        made = [formats.archive(name, made)]
    yield from made
    for number, name in enumerate(options.lists):
        yield name, formats.lines(paths[number :: len(options.lists)])
