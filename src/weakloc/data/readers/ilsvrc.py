"""ILSVRC2012 (Russakovsky et al., 2015), from the official archives, from Kaggle's layout, or from class folders.

Images are read straight from the tar files. Labels count the wnids in sorted order, as pretrained models do.
The notes `wnids` and `devkit_ids` give each label's wnid and, if the devkit is at hand, its number there.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import PositiveInt

from weakloc.data import archives, matlab
from weakloc.data.listfile import read_rows, whole
from weakloc.data.names import images_under, is_image, read_phrases
from weakloc.data.records import Box, Grouped, Listing, Record
from weakloc.data.xmlfile import Annotation, parse_annotation, read_annotation
from weakloc.errors import WeaklocError, raise_all
from weakloc.plan.contents import entries
from weakloc.plan.strict import Strict

GROUP = 1000
Group = tuple[int, Callable[[], list[Record]]]


class Options(Strict):
    classes: list[tuple[str, str]] | None = None  # a subset: names and wnids. A repeated name joins its wnids
    train_per_class: PositiveInt | None = None  # only the first so many
    val_images: PositiveInt | None = None  # likewise


@dataclass(frozen=True)
class Files:
    """Images in a folder or in a tar file, held compactly."""

    place: Path
    names: np.ndarray  # bytes
    spans: np.ndarray | None = None

    @classmethod
    def at(cls, place: Path, start: int = 0) -> "Files":
        if place.is_dir():
            paths = sorted(images_under(place), key=lambda path: path.rpartition("/")[2])
            return cls(place, np.array([path.encode() for path in paths], bytes))
        found = [span for span in archives.spans(place, start) if is_image(span[0])]
        return cls(place, np.array([name.encode() for name, *_ in found], bytes), np.array([s[1:] for s in found]))

    def records(self, split: str, rows: slice) -> list[Record]:
        """Without annotations. An id is the file's name without its extension, as in the devkit."""
        found = []
        for row in range(len(self.names))[rows]:
            name = self.names[row].decode()
            image, span = (
                (self.place / name, None) if self.spans is None else (self.place, tuple(self.spans[row].tolist()))
            )
            found.append(Record(name.rpartition("/")[2].rpartition(".")[0], image, (), (split,), span=span))
        return found


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    words, devkit_ids = _synsets(folders["devkit"])
    chosen = options.classes or [(words[wnid], wnid) for wnid in words]
    raise_all(str(folders["devkit"]), [f"it has no class {wnid}" for _, wnid in chosen if wnid not in words])
    classes = list(dict.fromkeys(name for name, _ in chosen))
    numbers = {name: label for label, name in enumerate(classes)}
    labels = {wnid: numbers[name] for name, wnid in chosen}

    groups: list[Group] = []
    if "train" in folders:
        places = _class_places(folders["train"])
        raise_all(str(folders["train"]), [f"{wnid} is not a class of ILSVRC2012" for wnid in places.keys() - words])
        boxes = folders.get("train_boxes")
        if boxes and not any(name[:9] in words for names in entries(boxes) for name in names):
            raise WeaklocError(f"{boxes}: it has no folder or archive of boxes that is named after a wnid")
        for wnid in sorted(places.keys() & labels):
            files = Files.at(*places[wnid])
            count = len(files.names[: options.train_per_class])
            make = partial(_train, files, count, wnid, labels[wnid], words, boxes)
            groups.append((count, make))
    if "val" in folders:
        val = _val(folders, options, labels, devkit_ids, words)
        groups.append((len(val), lambda: val))
    if "test" in folders:
        test = Files.at(folders["test"])
        for start in range(0, len(test.names), GROUP):
            rows = slice(start, start + GROUP)
            groups.append((len(test.names[rows]), partial(test.records, "test", rows)))

    wnids = [next(wnid for wnid in labels if labels[wnid] == label) for label in range(len(classes))]
    notes = {"wnids": wnids, **({"devkit_ids": [devkit_ids[wnid] for wnid in wnids]} if devkit_ids else {})}
    return Listing(classes, Grouped(groups), notes=notes)


def census(folders: Mapping[str, Path], options: Options) -> dict[str, int]:
    found = {}
    if "train" in folders:
        places = _class_places(folders["train"])
        found["classes"] = len(
            {name for name, wnid in options.classes or zip(places, places, strict=True) if wnid in places}
        )
        if not options.classes and not options.train_per_class and len(places) <= 100:  # else it is no glance
            found["train"] = sum(len(Files.at(*place).names) for place in places.values())
    if not options.classes and not options.val_images:
        found |= {split: sum(1 for _ in images_under(folders[split])) for split in ("val", "test") if split in folders}
    return found


def _synsets(devkit: Path) -> tuple[dict[str, str], dict[str, int]]:
    """Each wnid's name, in sorted order, and its number in the devkit. Kaggle's list has no such numbers."""
    if devkit.is_dir():
        with matlab.variable(devkit / "data" / "meta.mat", "synsets") as synsets:
            leaves = [synset for synset in synsets if synset["num_children"] == 0]
            words = {synset["WNID"]: synset["words"] for synset in leaves}
            numbers = {synset["WNID"]: int(synset["ILSVRC2012_ID"]) for synset in leaves}
    else:
        words, numbers = read_phrases(devkit), {}
    short = {wnid: words[wnid].split(",")[0] for wnid in sorted(words)}
    names = list(short.values())  # crane is a bird and a machine
    return {wnid: name if names.count(name) == 1 else f"{name} ({wnid})" for wnid, name in short.items()}, numbers


def _class_places(train: Path) -> dict[str, tuple[Path, int]]:
    """Each class's folder, or the file and offset of its tar."""
    if train.is_dir():
        files, names = entries(train)
        places = {name: (train / name, 0) for name in (*files, *names)}
    else:
        places = {name: (train, offset) for name, offset, _ in archives.spans(train)}
    return {name[:9]: place for name, place in places.items() if re.fullmatch(r"n\d{8}(\.tar)?", name)}


def _train(files: Files, count: int, wnid: str, label: int, words: dict[str, str], boxes: Path | None) -> list[Record]:
    annotations = _train_annotations(boxes, wnid) if boxes else {}
    records = []
    for record in files.records("train", slice(count)):
        record = replace(record, labels=(label,), loose_boxes=True)
        if record.id in annotations:
            try:
                annotation = annotations[record.id]()
            except WeaklocError as error:
                record = replace(record, problem=str(error))
            else:
                # Some files name their class in words, so only the boxes of another wnid are left out.
                kept = [item.corners for item in annotation.objects if item.name == wnid or item.name not in words]
                record = replace(record, boxes=tuple(_box(label, corners) for corners in kept), size=annotation.size)
        records.append(record)
    return records


def _train_annotations(boxes: Path, wnid: str) -> dict[str, Callable[[], Annotation]]:
    if (folder := boxes / wnid).is_dir():
        return {name.removesuffix(".xml"): partial(read_annotation, folder / name) for name in entries(folder)[0]}
    if not (archive := boxes / f"{wnid}.tar.gz").exists():
        return {}
    with archives.reading(archive):
        return {
            name.stem: partial(parse_annotation, content.read(2**20), f"{archive}: {name}")
            for name, _, content in archives.members(archive)
        }


def _val(
    folders: Mapping[str, Path],
    options: Options,
    labels: dict[str, int],
    devkit_ids: dict[str, int],
    words: dict[str, str],
) -> list[Record]:
    boxes, place = folders["val_boxes"], folders["val"]
    found = {record.id: record for record in Files.at(place).records("val", slice(None))}
    ids = sorted(found.keys() | {name[:-4] for name in entries(boxes)[0] if name.endswith(".xml")})
    truth = {}
    if devkit_ids:
        wnids = {number: wnid for wnid, number in devkit_ids.items()}
        listed = _numbers(folders["devkit"] / "data" / "ILSVRC2012_validation_ground_truth.txt")
        truth = {_val_id(index): wnids.get(number) for index, number in enumerate(listed, 1)}
    blacklist = None
    if "blacklist" in folders:
        blacklist = set(map(_val_id, _numbers(folders["blacklist"] / "ILSVRC2014_clsloc_validation_blacklist.txt")))

    records = []
    for id_ in ids:
        record = found.get(id_) or Record(id_, place, (), ("val",), problem=f"{place}: it has no image {id_}")
        if blacklist is not None and id_ not in blacklist:
            record = replace(record, splits=("val", "val_2014"))
        try:
            annotation = read_annotation(path := boxes / f"{id_}.xml")
            named = {item.name for item in annotation.objects}
            if len(named) != 1 or (wnid := named.pop()) not in words:
                raise WeaklocError(f"{path}: its boxes must all be of one class of ILSVRC2012")
            if truth and truth.get(id_) != wnid:
                raise WeaklocError(f"{path}: its class is {wnid}, but the devkit says {truth.get(id_)}")
        except WeaklocError as error:
            records.append(replace(record, problem=str(error)))
            continue
        if wnid in labels:
            its = tuple(_box(labels[wnid], item.corners) for item in annotation.objects)
            records.append(replace(record, labels=(labels[wnid],), boxes=its, size=annotation.size))
        if len(records) == options.val_images:
            break
    return records


def _val_id(index: int) -> str:
    return f"ILSVRC2012_val_{index:08}"


def _numbers(path: Path) -> list[int]:
    return [number for (number,) in read_rows(path, {"number": whole})]


def _box(label: int, corners: tuple[float, ...]) -> Box:
    """The XML counts from 0 and includes both ends. Some corners are swapped."""
    x0, y0, x1, y1 = corners
    return Box(label, (min(x0, x1), min(y0, y1), max(x0, x1) + 1, max(y0, y1) + 1))
