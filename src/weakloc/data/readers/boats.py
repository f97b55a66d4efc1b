"""GAIN's biased-boat test, rebuilt from another dataset's masks: boats out of their context, and context without boats.

The split `biased` has boats pasted on dry scenes, and the largest boat-free rectangle of each boat photo. The split
`controls` has boats pasted on such rectangles, and other objects on dry scenes, which shows what pasting alone does.
With the parts `with_it` and `without_it`, a user's own photos are `biased` instead.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydantic import PositiveInt

from weakloc.data import images
from weakloc.data.names import images_under
from weakloc.data.packed import Pack
from weakloc.data.records import VOID, Listing, Record
from weakloc.errors import WeaklocError
from weakloc.plan.fields import Share
from weakloc.plan.strict import Strict

Patch = tuple[int, tuple[int, int, int, int] | None]  # a row, and a half-open box of it
CLEARANCE, STEP = 15, 4  # pixels


class Options(Strict):
    split: str = "seg_val"  # no model may have been trained on it
    of_class: str = "boat"
    dry: list[str] = ["bicycle", "bus", "car", "cat", "chair", "diningtable", "motorbike", "sofa", "tvmonitor"]
    images: PositiveInt = 50  # at most, of each kind. Each has a source photo of its own
    least_share: Share = 0.02  # of its photo, for an object to be cut out
    least_side: PositiveInt = 100  # of a rectangle of context
    seed: int = 0


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    pack = Pack(folders["source"])
    boat, dry_classes = pack.label_of(options.of_class), [pack.label_of(name) for name in options.dry]
    rows = np.random.default_rng(options.seed).permutation(pack.split(options.split))
    present = pack.presence(rows)
    wet = rows[present[:, boat]]
    dry = rows[~present[:, boat] & present[:, dry_classes].any(1)]
    boats = [(row, boat) for row in wet if _share(pack, row, boat) >= options.least_share]
    others = [
        (row, k) for row in dry[::-1] for k in pack.labels(row)[:1] if _share(pack, row, k) >= options.least_share
    ]
    contexts: list[Patch] = [
        (row, box) for row in wet if (box := clear_rectangle(pack.mask(row), boat + 1, options.least_side))
    ]
    scenes: list[Patch] = [(row, None) for row in dry]
    if not (boats and contexts and scenes):
        raise WeaklocError(f"{pack.title}: {options.split} has too few photos with and without a {options.of_class}")

    def made(kind: str, split: str, objects: list[tuple[int, int]] | None, grounds: list[Patch]) -> Iterator[Record]:
        for at in range(min(options.images, len(grounds if objects is None else objects))):
            labels = (boat,) if objects is boats else ()
            picture = partial(_picture, pack, grounds[at % len(grounds)], objects[at] if objects else None)
            yield Record(f"{kind}_{at:03}", Path(kind), labels, (split,), content=picture)

    records = [
        *made("boat_in_context", "controls", boats, contexts[::-1]),
        *made("other_on_dry", "controls", others, scenes),
    ]
    if "with_it" in folders and "without_it" in folders:
        own = ((part, name) for part in ("with_it", "without_it") for name in images_under(folders[part]))
        records += [
            Record(f"{part}/{name}", folders[part] / name, (boat,) * (part == "with_it"), ("biased",))
            for part, name in own
        ]
    else:
        records += [*made("boat_on_dry", "biased", boats, scenes), *made("context_alone", "biased", None, contexts)]
    return Listing(pack.classes, records, upright=True)


def clear_rectangle(mask: np.ndarray, value: int, least_side: int) -> tuple[int, int, int, int] | None:
    """The largest one that keeps its distance from that value and from void, on a coarse grid."""
    near = cv2.dilate(np.isin(mask, (value, VOID)).view(np.uint8), np.ones((2 * CLEARANCE + 1,) * 2, np.uint8))
    free = near[: -STEP + 1 : STEP, : -STEP + 1 : STEP] == 0
    best, found, columns = 0, None, np.arange(1, free.shape[1] + 1)
    for top in range(len(free)):
        # For each bottom row and right column, how far the free columns reach to the left.
        open_ = np.logical_and.accumulate(free[top:])
        widths = columns - np.maximum.accumulate(np.where(open_, 0, columns), 1)
        heights = np.arange(1, len(open_) + 1)[:, None]
        areas = widths * heights * (STEP * np.minimum(widths, heights) >= least_side)
        if areas.max() > best:
            down, right = divmod(int(areas.argmax()), len(columns))
            left = right + 1 - int(widths[down, right])
            best, found = areas.max(), (STEP * left, STEP * top, STEP * (right + 1), STEP * (top + down + 1))
    return found


def _share(pack: Pack, row: int, label: int) -> float:
    return float(np.mean(pack.mask(row) == label + 1))


def _picture(pack: Pack, ground: Patch, item: tuple[int, int] | None) -> bytes:
    """A crop, since GAIN learns to say no to grey holes. An object is pasted in its middle, with a feathered edge."""
    picture = images.decode(pack.content(ground[0])).crop(ground[1])
    if item:
        row, label = item
        inside = (pack.mask(row) == label + 1) * np.uint8(255)
        cutout = images.decode(pack.content(row))
        cutout.putalpha(Image.fromarray(cv2.GaussianBlur(inside, (0, 0), 1.5)))
        cutout = cutout.crop(cutout.getbbox())
        cutout.thumbnail((0.8 * picture.width, 0.8 * picture.height))
        picture.paste(cutout, ((picture.width - cutout.width) // 2, (picture.height - cutout.height) // 2), cutout)
    return images.encode(picture)
