"""PASCAL VOC (Everingham et al., 2010), SBD's masks (Hariharan et al., 2011), and any folder in VOC's layout.

Every part but `sbd` is such a folder, and they are read as one.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from weakloc.data import matlab
from weakloc.data.images import read_indices
from weakloc.data.names import images_under, read_names
from weakloc.data.records import Box, Listing, Record
from weakloc.data.xmlfile import Annotation, read_annotation
from weakloc.errors import WeaklocError, raise_all
from weakloc.plan.contents import entries
from weakloc.plan.strict import Strict

CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
# Each split's list under ImageSets.
LISTS = {name: f"Main/{name}.txt" for name in ("train", "val", "trainval", "test")} | {
    f"seg_{name}": f"Segmentation/{name}.txt" for name in ("train", "val", "test")
}


class Options(Strict):
    classes: list[str] | None = None  # unless given: VOC's 20 if the files name no other, else the names, sorted
    splits: list[str] | None = None  # unless given: all that have a list, or else every image as `train`
    last_ids: dict[str, str] = {}  # a subset: these splits end at an id, but keep their images of a seg_ split
    labelled: bool = True


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    roots = _roots(folders)
    pictures = _pictures(roots)
    members = _members(folders, options) or {"train": sorted(_stems(roots, "Annotations", ".xml"))}
    splits = defaultdict(list)
    for split, ids in members.items():
        for id_ in ids:
            splits[id_].append(split)
    if not splits:
        raise WeaklocError(f"{roots[0]}: it has no list in ImageSets/Main, and no XML file in Annotations")

    annotations: dict[str, Annotation] = {}
    problems = {}
    xml = _stems(roots, "Annotations", ".xml")
    for id_ in splits if options.labelled else ():
        try:
            annotations[id_] = read_annotation(xml.get(id_) or roots[0] / "Annotations" / f"{id_}.xml")
        except WeaklocError as error:
            problems[id_] = str(error)
    named = {item.name for annotation in annotations.values() for item in annotation.objects}
    classes = options.classes or (list(CLASSES) if named <= set(CLASSES) else sorted(named))
    labels = {name: label for label, name in enumerate(classes)}

    records = []
    for id_, its in sorted(splits.items()):
        annotation = annotations.get(id_, Annotation("", None, []))
        if strangers := sorted({item.name for item in annotation.objects} - labels.keys()):
            problems[id_] = f"{xml[id_]}: {', '.join(strangers)} is not among the classes"
        boxes = tuple(
            Box(labels[item.name], (x0 - 1, y0 - 1, x1, y1), *item.flags)
            for item in annotation.objects
            if item.name in labels
            for x0, y0, x1, y1 in [item.corners]
        )
        present = {box.label for box in boxes}
        records.append(
            Record(
                id_,
                pictures.get(id_) or pictures.get(annotation.filename) or roots[0] / "JPEGImages" / f"{id_}.jpg",
                tuple(sorted(present)),
                tuple(its),
                boxes,
                _mask(folders, id_, its) if options.labelled else None,
                size=annotation.size,
                unsure=tuple(sorted(present - {box.label for box in boxes if not box.difficult})),
                problem=problems.get(id_, ""),
            )
        )
    return Listing(classes, records, "classes")


def census(folders: Mapping[str, Path], options: Options) -> dict[str, int]:
    members = _members(folders, options.model_copy(update={"splits": None})) if _roots(folders) else {}
    return {split: len(ids) for split, ids in members.items()}


def _roots(folders: Mapping[str, Path]) -> list[Path]:
    return list(dict.fromkeys(path for key, path in folders.items() if key != "sbd"))


def _find(roots: list[Path], name: str) -> Path:
    return next((root / name for root in roots if (root / name).exists()), roots[0] / name)


def _stems(roots: list[Path], folder: str, suffix: str) -> dict[str, Path]:
    found = (root / folder / name for root in roots if (root / folder).is_dir() for name in entries(root / folder)[0])
    return {path.stem: path for path in found if path.suffix.lower() == suffix}


def _pictures(roots: list[Path]) -> dict[str, Path]:
    """By name, with and without the extension."""
    folders = [root / "JPEGImages" for root in roots if (root / "JPEGImages").is_dir()]
    named = {name: folder / name for folder in folders for name in images_under(folder)}
    return {name.rpartition(".")[0]: path for name, path in reversed(named.items())} | named


def _members(folders: Mapping[str, Path], options: Options) -> dict[str, list[str]]:
    """The ids of each split."""
    roots = _roots(folders)
    raise_all(
        "options.splits", [f"'{s}' is not one of {', '.join(LISTS)}" for s in options.splits or () if s not in LISTS]
    )
    paths = {split: _find(roots, f"ImageSets/{LISTS[split]}") for split in options.splits or LISTS}
    members = {split: _read_ids(path) for split, path in paths.items() if options.splits or path.exists()}
    raise_all("empty lists", [str(paths[split]) for split in options.splits or () if not members[split]])
    segmented = {id_ for split, ids in members.items() if split.startswith("seg_") for id_ in ids}
    for split in options.last_ids.keys() & members.keys():
        members[split] = [id_ for id_ in members[split] if id_ <= options.last_ids[split] or id_ in segmented]
    if options.last_ids and {"train", "val", "trainval"} <= members.keys():
        members["trainval"] = sorted({*members["train"], *members["val"]})
    if "sbd" in folders and {"seg_train", "seg_val"} <= members.keys():
        members |= {f"sbd_{name}": _read_ids(folders["sbd"] / f"{name}.txt") for name in ("train", "val")}
        # SBD's own splits hold images of VOC's Segmentation val.
        augmented = {*members["sbd_train"], *members["sbd_val"], *members["seg_train"]} - {*members["seg_val"]}
        members["train_aug"] = sorted(augmented)
    return members


def _read_ids(path: Path) -> list[str]:
    return list(dict.fromkeys(read_names(path)))


def _mask(folders: Mapping[str, Path], id_: str, splits: list[str]) -> Callable[[], np.ndarray] | None:
    """VOC's own mask wherever there is one, since scores are defined on those."""
    path = _find(_roots(folders), f"SegmentationClass/{id_}.png")
    if "seg_train" in splits or "seg_val" in splits or ("seg_test" in splits and path.exists()):
        return partial(read_indices, path)
    if "sbd_train" in splits or "sbd_val" in splits:
        return partial(_read_sbd_mask, folders["sbd"] / "cls" / f"{id_}.mat")
    return None


def _read_sbd_mask(path: Path) -> np.ndarray:
    with matlab.variable(path, "GTcls") as truth:
        return np.ascontiguousarray(truth["Segmentation"], np.uint8)
