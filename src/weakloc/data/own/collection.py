"""Photos with their labels by name, whatever layout they came in."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from weakloc.data.records import Box, Listing, Record

SPLITS = {"train": "train|training", "val": "val|valid|validation", "test": "test|testing"}
PACKED_SIDE = 1024  # larger photos are reduced once, and not decoded again in every epoch
Corners = tuple[float, float, float, float]


@dataclass(frozen=True, slots=True)
class Photo:
    path: Path  # absolute. It does not exist if a label file names a photo that was not found
    labels: tuple[str, ...]
    split: str = ""
    boxes: tuple[tuple[str, Corners], ...] = ()
    size: tuple[int, int] | None = None  # the width and height that the boxes refer to, if it is stated


@dataclass(frozen=True)
class Collection:
    origin: str  # where the labels are from, for messages
    root: Path  # photos are named by their path from here
    classes: list[str]
    photos: list[Photo]

    @classmethod
    def of(cls, origin: str, entries: Iterable[Photo], root: Path | None = None) -> "Collection":
        """Merges the entries of one photo and the spellings of one class. Their order makes no difference."""
        entries = list(entries)
        spellings = Counter(unicodedata.normalize("NFC", label) for entry in entries for label in entry.labels)
        names = {folded(name): name for name in sorted(spellings, key=lambda name: (spellings[name], name))}
        merged: dict[Path, list[Photo]] = {}
        for entry in entries:
            merged.setdefault(entry.path, []).append(entry)
        photos = [
            Photo(
                path,
                tuple(names[key] for key in sorted({folded(label) for part in parts for label in part.labels})),
                min((part.split for part in parts), key=lambda split: split != "test"),  # never trained on, if in doubt
                tuple((names[folded(label)], corners) for part in parts for label, corners in part.boxes),
                parts[0].size,
            )
            for path, parts in sorted(merged.items())
        ]
        found = [photo.path for photo in photos if photo.path.exists()]
        return cls(origin, root or common_folder(found), [names[key] for key in sorted(names)], photos)

    def only(self, photos: Iterable[Photo]) -> "Collection":
        """Some of the photos, and just their classes."""
        photos = list(photos)
        used = {label for photo in photos for label in photo.labels}
        return replace(self, classes=[name for name in self.classes if name in used], photos=photos)

    def counts(self) -> Counter[str]:
        """Photos per class."""
        return Counter(label for photo in self.photos for label in photo.labels)

    def name(self, photo: Photo) -> str:
        return Path(os.path.relpath(photo.path, self.root)).as_posix()

    def listing(self) -> Listing:
        index = {name: label for label, name in enumerate(self.classes)}
        records = [
            Record(
                self.name(photo),
                photo.path,
                tuple(index[name] for name in photo.labels),
                (photo.split,),
                tuple(Box(index[name], corners) for name, corners in photo.boxes),
                size=photo.size if photo.boxes else None,
                loose_boxes=photo.size is not None,
            )
            for photo in self.photos
        ]
        return Listing(self.classes, records, upright=True, longest_side=PACKED_SIDE)


def folded(name: str) -> str:
    """Equal for names that differ in letter case, in spacing, or in how macOS stores an accent."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def split_named(text: str) -> str:
    """The usual name of a split, such as `val` for `Validation` or `val2017`; empty if it is none."""
    return next((split for split, names in SPLITS.items() if re.fullmatch(rf"({names})\d*", folded(text))), "")


def common_folder(files: Sequence[Path]) -> Path:
    return Path(os.path.commonpath({path.parent for path in files})) if files else Path.cwd()
