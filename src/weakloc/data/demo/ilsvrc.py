"""Drawn birds as ILSVRC2012's official archives, with its two numberings and its kinds of odd file."""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from pydantic import NonNegativeInt, PositiveInt

from weakloc.data.demo import formats, scenes
from weakloc.plan.strict import Strict


class Options(Strict):
    classes: PositiveInt  # their wnids are n00000001 and so on
    train: NonNegativeInt = 0  # images a class
    val: NonNegativeInt = 0
    test: NonNegativeInt = 0
    seed: int = 0


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    wnids = [f"n{label + 1:08}" for label in range(options.classes)]
    tars, boxes = [], []
    for label, wnid in enumerate(wnids):
        made = [_example(options, 0, index, label, f"{wnid}_{index}") for index in range(options.train)]
        tars.append(formats.archive(f"{wnid}.tar", [image for image, _ in made]))
        boxes.append(formats.archive(f"{wnid}.tar.gz", [(f"{wnid}/{name}", xml) for _, (name, xml) in made[::2]]))
    yield formats.archive("ILSVRC2012_img_train.tar", tars)
    yield formats.archive("ILSVRC2012_bbox_train_v2.tar.gz", boxes)

    labels = list(range(options.classes)) * options.val
    made = [_example(options, 1, at, label, f"ILSVRC2012_val_{at:08}") for at, label in enumerate(labels, 1)]
    yield formats.archive("ILSVRC2012_img_val.tar", [image for image, _ in made])
    yield formats.archive("ILSVRC2012_bbox_val_v3.tgz", [(f"val/{name}", xml) for _, (name, xml) in made])

    hidden = enumerate(list(range(options.classes)) * options.test, 1)
    images = [_example(options, 2, at, label, f"test/ILSVRC2012_test_{at:08}")[0] for at, label in hidden]
    yield formats.archive("ILSVRC2012_img_test_v10102019.tar", images)

    # The devkit counts the classes backwards here, and lists their ancestors after them.
    synsets = [
        {"ILSVRC2012_ID": number, "WNID": wnid, "words": f"drawn bird {int(wnid[1:])}, sketch", "num_children": 0}
        for number, wnid in enumerate(reversed(wnids), 1)
    ]
    synsets.append({"ILSVRC2012_ID": len(wnids) + 1, "WNID": "n99999999", "words": "bird", "num_children": len(wnids)})
    yield "ILSVRC2012_devkit_t12/data/meta.mat", formats.mat(synsets=formats.structs(synsets))
    truth = formats.lines(options.classes - label for label in labels)
    yield "ILSVRC2012_devkit_t12/data/ILSVRC2012_validation_ground_truth.txt", truth
    blacklist = formats.lines(range(3, len(labels) + 1, 11))
    yield "ILSVRC2014_devkit/data/ILSVRC2014_clsloc_validation_blacklist.txt", blacklist


def _example(options: Options, split: int, index: int, label: int, stem: str) -> tuple[tuple[str, bytes], ...]:
    """An image and its XML. The first class has a CMYK file, a grey one, and a PNG that is named JPEG."""
    image, bird = scenes.photo(np.random.default_rng([options.seed, 2012, split, label, index]), label)
    odd = {1: ("CMYK", "JPEG"), 2: ("L", "JPEG"), 3: ("RGBA", "PNG")} if (split, label) == (0, 0) else {}
    mode, kind = odd.get(index, ("RGB", "JPEG"))
    item = formats.element("object", formats.bndbox(bird.box, 0), name=f"n{label + 1:08}")
    content = scenes.encoded(Image.fromarray(image).convert(mode), kind)
    return (f"{stem}.JPEG", content), (f"{stem}.xml", formats.annotation(stem, image, [item]))
