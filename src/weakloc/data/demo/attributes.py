"""Drawn birds in the layout of SUN Attribute. The attributes are the bird's class and its habitat."""

from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

from weakloc.data.demo import formats, scenes
from weakloc.plan.strict import Strict


class Options(Strict):
    classes: PositiveInt = 4
    images: PositiveInt = 10  # a class
    seed: int = 0


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    names = [f"bird {n}" for n in range(options.classes)] + [f"habitat {n}" for n in range(len(scenes.HABITAT_HUES))]
    paths, votes = [], []
    for index, label in enumerate(list(range(options.classes)) * options.images):
        rng = np.random.default_rng([options.seed, 102, index])
        image = scenes.backdrop(rng, habitat := scenes.habitat_of(rng, label), 240, 180)
        scenes.draw_bird(rng, image, label)
        paths.append(f"b/bird_{label}/sun_{index:04}.jpg")
        yield f"SUNAttributeDB_Images/images/{paths[-1]}", scenes.encoded(image)
        votes.append((rng.random(len(names)) < 0.1).astype(int))
        votes[-1][[label, options.classes + habitat]] = rng.integers(2, 4, 2)
    yield "SUNAttributeDB/images.mat", formats.mat(images=np.array(paths, object))
    yield "SUNAttributeDB/attributes.mat", formats.mat(attributes=np.array(names, object))
    yield "SUNAttributeDB/attributeLabels_continuous.mat", formats.mat(labels_cv=np.array(votes) / 3)
