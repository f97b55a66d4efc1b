"""Drawn birds in the layout of Stanford Cars."""

from collections.abc import Iterator

import numpy as np

from weakloc.data.demo import cub, formats, scenes


class Options(cub.Options):
    pass


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    names = np.array([f"Drawn Bird {label + 1}" for label in range(options.classes)], object)
    yield "devkit/cars_meta.mat", formats.mat(class_names=names)
    lists = {"train": "devkit/cars_train_annos.mat", "test": "cars_test_annos_withlabels.mat"}
    for number, (split, path) in enumerate(lists.items()):
        rows = []
        for index, label in enumerate(list(range(options.classes)) * getattr(options, split), 1):
            image, bird = scenes.photo(np.random.default_rng([options.seed, 196, number, index]), label)
            yield f"cars_{split}/{index:05}.jpg", scenes.encoded(image)
            x0, y0, x1, y1 = bird.box
            corners = {"bbox_x1": x0 + 1, "bbox_y1": y0 + 1, "bbox_x2": x1, "bbox_y2": y1}
            rows.append(corners | {"class": label + 1, "fname": f"{index:05}.jpg"})
        yield path, formats.mat(annotations=formats.structs(rows))
