"""Drawn birds in wsolevaluation's layout of OpenImages30k. As there, masks are larger than their images."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import cub, formats, scenes


class Options(cub.Options):
    val: PositiveInt


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    images, masks = [], []
    for number, split in enumerate(("train", "val", "test")):
        lists: dict[str, list[str]] = defaultdict(list, image_sizes=[], localization=[])
        for index, label in enumerate(list(range(options.classes)) * getattr(options, split)):
            rng = np.random.default_rng([options.seed, 30, number, index])
            image, bird = scenes.photo(rng, label)
            birds = [bird, *(scenes.draw_bird(rng, image, label, (0.25, 0.4)) for _ in range(index % 5 == 0))]
            stem = f"{split}/0bird{label}/{index:016x}"
            images.append((f"{stem}.jpg", scenes.encoded(image)))
            lists["image_ids"].append(f"{stem}.jpg")
            lists["class_labels"].append(f"{stem}.jpg,{label}")
            if split == "train":
                continue
            ignored = np.zeros_like(bird.mask)
            ignored[:8] = 1
            masks.append((f"{stem}_ignore.png", _png(ignored)))
            for at, instance in enumerate(birds):
                masks.append((name := f"{stem}_m0bird{label}_{at}.png", _png(instance.mask)))
                lists["localization"].append(f"{stem}.jpg,{name},{'' if at else f'{stem}_ignore.png'}")
        for name, lines in lists.items():
            yield f"wsolevaluation/metadata/OpenImages/{split}/{name}.txt", formats.lines(lines)
    yield formats.archive("OpenImages_images.zip", images)
    yield formats.archive("OpenImages_annotations.zip", masks)


def _png(mask: np.ndarray) -> bytes:
    return scenes.encoded(mask.repeat(2, 0).repeat(2, 1) * 255, "PNG")
