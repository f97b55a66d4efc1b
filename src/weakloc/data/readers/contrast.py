"""A folder of photos for each class, wherever they lie. Each part is a class, and is named after it."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import PositiveInt

from weakloc.data.names import images_under
from weakloc.data.readers.folders import dealt, shuffled
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError
from weakloc.plan.fields import Share
from weakloc.plan.strict import Strict


class Options(Strict):
    most_per_class: PositiveInt = 1000  # drawn at random
    test_share: Share = 0.25


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    records = []
    for label, (name, folder) in enumerate(folders.items()):
        if not (names := shuffled(list(images_under(folder)), 1)[: options.most_per_class]):
            raise WeaklocError(f"{folder}: it holds no photo")
        records += [
            Record(f"{name}/{one}", folder / one, (label,), (split,)) for one, split in dealt(names, options.test_share)
        ]
    return Listing(list(folders), records, upright=True)
