"""Drawn birds in the layout of FGVC-Aircraft, each above a black strip."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import cub, formats, scenes
from weakloc.data.readers.aircraft import COPYRIGHT_STRIP

ROOT = "fgvc-aircraft-2013b/data"


class Options(cub.Options):
    val: PositiveInt


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    lists = defaultdict(list, variants=[f"Drawn B/{label + 1}" for label in range(options.classes)])
    for split in ("train", "val", "test"):
        for label in list(range(options.classes)) * getattr(options, split):
            id_ = f"{len(lists['images_box']) + 1:07}"
            image, bird = scenes.photo(np.random.default_rng([options.seed, 100, int(id_)]), label)
            yield f"{ROOT}/images/{id_}.jpg", scenes.encoded(np.pad(image, ((0, COPYRIGHT_STRIP), (0, 0), (0, 0))))
            x0, y0, x1, y1 = bird.box
            lists["images_box"].append(f"{id_} {x0 + 1} {y0 + 1} {x1} {y1}")
            lists[f"images_variant_{split}"].append(f"{id_} {lists['variants'][label]}")
    for name, lines in lists.items():
        yield f"{ROOT}/{name}.txt", formats.lines(lines)
