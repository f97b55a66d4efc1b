"""Class folders and a split rule.

Without a rule, the folders train, val and test are the splits if there are no others. Otherwise all is `train`.
"""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from weakloc.data.names import images_under, is_image, read_names
from weakloc.data.records import Grouped, Listing, Record
from weakloc.errors import WeaklocError, raise_all, unknown
from weakloc.plan.contents import entries
from weakloc.plan.strict import Strict

log = logging.getLogger(__name__)
SPLIT_FOLDERS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


class Options(Strict):
    lists: dict[str, str] = {}  # each split's list of images: a part, or `part/file`
    class_from: Literal["folder", "name"] = "folder"  # in lists: the folder's path, or the name before its last _
    train_per_class: PositiveInt | None = None  # drawn at random
    test_per_class: PositiveInt | None = None  # the rest, unless given
    seed: int = 0
    exclude: list[str] = []  # patterns of paths

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.lists and self.train_per_class:
            raise ValueError("give either `lists` or `train_per_class`")
        return self


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    return _from_lists(folders, options) if options.lists else _from_folders(folders["images"], options)


def shuffled(names: list[str], seed: int) -> list[str]:
    """By the SHA-256 of `seed/name`, so that anyone can repeat it without our random generator."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest())


def dealt(names: list[str], test_share: float, seed: int = 0) -> list[tuple[str, str]]:
    """Each name with its split, `train` or `test`."""
    test = set(shuffled(names, seed)[: round(test_share * len(names))])
    return [(name, "test" if name in test else "train") for name in names]


def _from_lists(folders: Mapping[str, Path], options: Options) -> Listing:
    splits = defaultdict(list)
    for split, place in options.lists.items():
        part, _, name = place.partition("/")
        if part not in folders:
            raise unknown("part in `lists`", part, folders)
        for line in dict.fromkeys(read_names(folders[part] / name)):
            if ".." in (path := PurePosixPath(line.replace("\\", "/").lstrip("/"))).parts:
                raise WeaklocError(f"{folders[part] / name}: {line} is outside the folder of images")
            if _is_wanted(str(path), options):
                splits[str(path)].append(split)
    class_of = {id_: id_.rpartition("/" if options.class_from == "folder" else "_")[0] for id_ in splits}
    raise_all(str(folders["images"]), [f"'{id_}' is listed, but names no class" for id_ in splits if not class_of[id_]])
    labels = {name: label for label, name in enumerate(sorted(set(class_of.values())))}
    records = [
        Record(id_, folders["images"] / id_, (labels[class_of[id_]],), tuple(its))
        for id_, its in sorted(splits.items())
    ]
    return Listing(list(labels), records)


def _from_folders(root: Path, options: Options) -> Listing:
    top = entries(root)[1]
    is_split = "train" in map(str.lower, top) and all(name.lower() in SPLIT_FOLDERS for name in top)
    parents = {f"{name}/": SPLIT_FOLDERS[name.lower()] for name in top} if is_split else {"": "train"}
    found = []
    for prefix, split in parents.items():
        files, names = entries(root / prefix)
        if loose := list(filter(is_image, files)):
            log.warning(
                "%s: %d images are in no class folder and are left out: %s", root / prefix, len(loose), loose[:5]
            )
        for name in names:
            ids = [f"{prefix}{name}/{path}" for path in images_under(root / prefix / name)]
            if ids := [id_ for id_ in ids if _is_wanted(id_, options)]:
                # One string takes a third of the memory of a list of them.
                found.append((name, split, len(ids), "\0".join(ids)))
    if not found:
        raise WeaklocError(f"{root}: it has no folder of images. Put each class's images into a folder of its name")
    labels = {name: label for label, name in enumerate(sorted({name for name, *_ in found}))}
    most = (options.train_per_class or 0) + options.test_per_class if options.test_per_class else None
    groups = [
        (min(count, most or count), partial(_records, root, ids, labels[name], split, most, options))
        for name, split, count, ids in found
    ]
    return Listing(list(labels), Grouped(groups))


def _records(root: Path, joined: str, label: int, split: str, most: int | None, options: Options) -> list[Record]:
    ids = shuffled(joined.split("\0"), options.seed)[:most]
    splits = dict.fromkeys(ids, split) | dict.fromkeys(ids[options.train_per_class or len(ids) :], "test")
    return [Record(id_, root / id_, (label,), (splits[id_],)) for id_ in sorted(ids)]


def _is_wanted(path: str, options: Options) -> bool:
    return not any(fnmatchcase(path, pattern) for pattern in options.exclude)
