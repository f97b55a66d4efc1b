"""Another dataset's photos, each cut to its true box, or to the box of the class that a run finds most likely."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from weakloc.data import images
from weakloc.data.packed import Pack
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError
from weakloc.localization import box_rules
from weakloc.localization.maps import Maps
from weakloc.plan.strict import Strict

SPLITS = ("train", "test")


def read(folders: Mapping[str, Path], options: Strict) -> Listing:
    """The part `source` is the pack. The parts `train` and `test`, if given, are maps."""
    pack, records = Pack(folders["source"]), []
    for split in SPLITS:
        maps = Maps.load(folders[split]) if split in folders else None
        for position, row in enumerate(maps.rows if maps else pack.split(split)):
            crop = partial(_crop, pack, row, maps, position)
            records.append(
                Record(
                    pack.ids[row], pack.folder / pack.ids[row], tuple(pack.labels(row).tolist()), (split,), content=crop
                )
            )
    return Listing(pack.classes, records)


def _crop(pack: Pack, row: int, maps: Maps | None, position: int) -> bytes:
    if maps:
        box = box_rules.paper(maps.of(position, maps.best(position)[0]), pack.size(row), box_rules.PAPER_SHARE)
    elif corners := [one.corners for one in pack.objects(row)]:
        box = np.r_[np.floor(np.min(corners, 0)[:2]), np.ceil(np.max(corners, 0)[2:])]
    else:
        raise WeaklocError("it has no box to be cut to")
    return images.encode(images.decode(pack.content(row)).crop(tuple(box.tolist())))
