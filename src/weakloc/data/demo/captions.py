"""Drawn birds, or empty scenes, with captions in COCO's layout."""

import json
from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import scenes
from weakloc.plan.strict import Strict

CAPTIONS = ("A red-headed bird on a branch.", "A small Blue headed bird.", "Leaves and twigs.", "A red sky.")


class Options(Strict):
    images: PositiveInt  # in each split


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    for number, split in enumerate(("train2014", "val2014")):
        images, captions = [], []
        for index in range(options.images):
            rng, kind = np.random.default_rng([2014, number, index]), index % len(CAPTIONS)
            image = scenes.photo(rng, kind)[0] if kind < 2 else scenes.backdrop(rng, index // 4 % 4, 240, 180)
            images.append({"id": index, "file_name": f"COCO_{split}_{index:012}.jpg"})
            captions.append({"image_id": index, "caption": CAPTIONS[kind]})
            yield f"patterns/coco/{split}/{images[-1]['file_name']}", scenes.encoded(image)
        yield (
            f"patterns/coco/annotations/captions_{split}.json",
            json.dumps({"images": images, "annotations": captions}).encode(),
        )
