"""Scenes of up to three drawn birds in the layouts of PASCAL VOC and SBD. The classes borrow VOC's first names."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import NonNegativeInt, PositiveInt

from weakloc.data.demo import formats, scenes
from weakloc.data.readers.voc import CLASSES
from weakloc.data.records import VOID
from weakloc.plan.strict import Strict


class Options(Strict):
    year: Literal[2007, 2012]
    classes: PositiveInt
    train: NonNegativeInt = 0  # images in all
    val: NonNegativeInt = 0
    test: NonNegativeInt = 0
    segmented: PositiveInt  # the first so many of each split
    seed: int = 0


def files(options: Options) -> Iterator[tuple[str, bytes]]:
    root, sbd = f"VOCdevkit/VOC{options.year}", "benchmark_RELEASE/dataset"
    lists = defaultdict(list)
    for number, split in enumerate(("train", "val", "test")):
        for index in range(getattr(options, split)):
            id_ = f"{'' if options.year == 2007 else '2008_'}{3 * index + number + 1:06}"
            rng = np.random.default_rng([options.seed, options.year, number, index])
            image, mask, objects = _scene(rng, index % options.classes, options.classes)
            tasks = ("Main", "Segmentation") if index < options.segmented else ("Main",)
            for task in tasks:
                for name in (split,) if split == "test" else (split, "trainval"):
                    lists[f"{root}/ImageSets/{task}/{name}.txt"].append(id_)
            yield f"{root}/JPEGImages/{id_}.jpg", scenes.encoded(image)
            if (options.year, split) == (2012, "test"):  # its labels are not public
                continue
            yield f"{root}/Annotations/{id_}.xml", formats.annotation(f"{id_}.jpg", image, objects)
            if "Segmentation" in tasks:
                yield f"{root}/SegmentationClass/{id_}.png", _with_palette(mask)
            if options.year == 2012 and index % 8:  # like the real one, it lacks some images and cuts across splits
                lists[f"{sbd}/{'train' if index % 4 else 'val'}.txt"].append(id_)
                yield f"{sbd}/cls/{id_}.mat", formats.mat(GTcls={"Segmentation": mask})
    for name, ids in lists.items():
        yield name, formats.lines(sorted(ids))


def _scene(rng: np.random.Generator, first: int, classes: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    width, height = rng.integers((220, 170), (280, 220)).tolist()
    image = scenes.backdrop(rng, scenes.habitat_of(rng, first), width, height)
    labels = [first, *rng.integers(classes, size=rng.choice(3, p=(0.5, 0.35, 0.15))).tolist()]
    # Each bird has a strip of the picture, and the strips overlap a little.
    edges = np.linspace(0, width, len(labels) + 1).astype(int).tolist()
    mask, birds = np.zeros((height, width), np.uint8), []
    for label, strip in zip(labels, rng.permutation(len(labels)), strict=True):
        left, right = max(0, edges[strip] - 20), min(width, edges[strip + 1] + 20)
        canvas = image[:, left:right].copy()
        bird = scenes.draw_bird(rng, canvas, label, (0.55, 0.85))
        image[:, left:right] = canvas
        own = np.pad(bird.mask, ((0, 0), (left, width - right))) > 0
        mask[own] = label + 1
        birds.append((label, own, (bird.box[0] + left, bird.box[1], bird.box[2] + left, bird.box[3])))

    objects = []
    for at, (label, own, box) in enumerate(birds):
        flags = {
            "difficult": int(own.mean() < 0.02),
            "truncated": int(min(box[:2]) <= 2),
            "occluded": int(any((own & later).any() for _, later, _ in birds[at + 1 :])),
        }
        part = formats.element("part", formats.bndbox((*box[:2], box[0] + 4, box[1] + 4), 1), name="head")
        objects.append(formats.element("object", part, formats.bndbox(box, 1), name=CLASSES[label], **flags))
    return image, mask, objects


def _with_palette(mask: np.ndarray) -> bytes:
    """With a void border around objects, and colours whose brightness is not their index."""
    border = (cv2.dilate(mask, np.ones((3, 3), np.uint8)) > 0) & (mask == 0)
    picture = Image.fromarray(np.where(border, VOID, mask).astype(np.uint8))
    picture.putpalette((np.arange(256)[:, None] * (97, 57, 23) % 256).astype(np.uint8).tobytes())
    return scenes.encoded(picture, "PNG")
