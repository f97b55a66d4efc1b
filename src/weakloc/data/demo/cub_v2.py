"""The drawn birds of the `cub` generator, and further ones in wsolevaluation's layout of CUBV2."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import cub, formats, scenes


class Options(cub.Options):
    v2: PositiveInt


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    yield from cub.files(options)
    images, lists = [], defaultdict(list)
    for index, label in enumerate(list(range(options.classes)) * options.v2):
        image, bird = scenes.photo(np.random.default_rng([options.seed, 2020, label, index]), label)
        images.append((id_ := f"{label + 1:03}.Drawn_Bird_{label + 1}/{index}.jpg", scenes.encoded(image)))
        lists["image_ids"].append(id_)
        lists["class_labels"].append(f"{id_},{label}")
        lists["image_sizes"].append(f"{id_},{image.shape[1]},{image.shape[0]}")
        lists["localization"].append(",".join(map(str, (id_, *bird.box))))
    yield formats.archive("CUBV2.tar", images)
    for name, lines in lists.items():
        yield f"wsolevaluation/metadata/CUB/val/{name}.txt", formats.lines(lines)
