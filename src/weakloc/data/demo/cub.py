"""Drawn birds in the layout of CUB-200-2011."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import scenes
from weakloc.plan.strict import Strict

PARTS = (
    *("back", "beak", "belly", "breast", "crown", "forehead", "left eye", "left leg", "left wing", "nape"),
    *("right eye", "right leg", "right wing", "tail", "throat"),
)


class Options(Strict):
    classes: PositiveInt
    train: PositiveInt  # images a class
    test: PositiveInt
    seed: int = 0


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    lists: dict[str, list[str]] = defaultdict(list)
    lists["parts/parts.txt"] = [f"{number} {part}" for number, part in enumerate(PARTS, 1)]
    for label in range(options.classes):
        folder = f"{label + 1:03}.Drawn_Bird_{label + 1}"
        lists["classes.txt"].append(f"{label + 1} {folder}")
        for index in range(options.train + options.test):
            id_, stem = len(lists["images.txt"]) + 1, f"{folder}/Drawn_Bird_{index:04}"
            image, bird = scenes.photo(np.random.default_rng([options.seed, label, index]), label)
            yield f"CUB_200_2011/images/{stem}.jpg", scenes.encoded(image)
            yield f"segmentations/{stem}.png", scenes.encoded(bird.mask * 255, "PNG")
            x0, y0, x1, y1 = bird.box
            lists["images.txt"].append(f"{id_} {stem}.jpg")
            lists["image_class_labels.txt"].append(f"{id_} {label + 1}")
            lists["train_test_split.txt"].append(f"{id_} {int(index < options.train)}")
            lists["bounding_boxes.txt"].append(f"{id_} {x0:.1f} {y0:.1f} {x1 - x0:.1f} {y1 - y0:.1f}")
            for number, part in enumerate(PARTS, 1):
                x, y = bird.keypoints.get(part, (0.0, 0.0))
                lists["parts/part_locs.txt"].append(f"{id_} {number} {x} {y} {int(part in bird.keypoints)}")
    for name, lines in lists.items():
        yield f"CUB_200_2011/{name}", "".join(f"{line}\n" for line in lines).encode()
