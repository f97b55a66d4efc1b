"""A user's own photos, in any layout that `weakloc fit` takes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from weakloc.data.own import layouts
from weakloc.data.own.collection import Collection, Photo
from weakloc.data.readers.folders import shuffled
from weakloc.data.records import Listing
from weakloc.errors import WeaklocError
from weakloc.plan.strict import Strict


class Options(Strict):
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.25  # if the photos come with no test or val split


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    collection = layouts.read(folders["photos"])
    splits = {photo.split for photo in collection.photos}
    if test := next((name for name in ("test", "val") if name in splits), None):
        names = {test: "test"} | ({} if "train" in splits else {"": "train"})
        photos = [replace(photo, split=names.get(photo.split, photo.split)) for photo in collection.photos]
    else:
        photos = _divided(collection, options.test_share)
    for needed in ("train", "test"):
        if not any(photo.split == needed for photo in photos):
            raise WeaklocError(f"{collection.origin}: no photo is left for the {needed} split")
    return replace(collection, photos=photos).listing()


def _divided(collection: Collection, share: float) -> list[Photo]:
    """Each class gives that share, by a hash of the photos' names. A photo counts for its rarest class."""
    counts = collection.counts()
    groups = defaultdict(list)
    for photo in collection.photos:
        groups[min(photo.labels, key=counts.__getitem__, default="")].append(collection.name(photo))
    test = set()
    for names in groups.values():
        test.update(shuffled(names, 0)[: min(len(names) - 1, max(1, round(share * len(names))))])
    return [replace(photo, split="test" if collection.name(photo) in test else "train") for photo in collection.photos]
