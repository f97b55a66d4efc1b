"""Tells which layout a path has, and reads it. docs/own-photos.md describes the layouts."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from weakloc.data.names import is_image
from weakloc.data.own import coco, sheet, voc
from weakloc.data.own.collection import Collection, Photo, common_folder, folded, split_named
from weakloc.data.own.files import Finder, absolute, files_under
from weakloc.errors import WeaklocError
from weakloc.export.boxes import FORMATS

log = logging.getLogger(__name__)
SHEETS = (".csv", ".tsv")
LABEL_FILES = (*SHEETS, ".txt", ".json")
PREDICTIONS = {name for format_ in FORMATS.values() for name in format_.files}  # labels only if named as such
LAYOUTS = "a folder with a subfolder of photos for each class, a CSV of labels, or a VOC or COCO dataset"


def read(path: Path, images: Path | Sequence[Path] | None = None) -> Collection:
    """`images` says where the photos are, or which they are, if not beside their labels."""
    path = absolute(path)
    if not path.exists():
        raise WeaklocError(f"{path}: no such file or folder")
    if not path.is_dir():
        return _from_file(path, images)
    files = list(files_under(path))
    if found := annotated(path, files, images):
        return found
    by_folder = list(in_class_folders(path, files))
    classes = {photo.labels for photo in by_folder} - {()}
    if len(classes) > 1:
        if loose := [photo.path for photo in by_folder if not photo.labels]:
            log.warning("Leaving out %d photos that are in no class's folder, such as %s", len(loose), loose[0])
        return Collection.of(f"the folders in {path}", (photo for photo in by_folder if photo.labels), path)
    lists = [file for file in files if file.parent == path and (file.suffix.lower() in SHEETS or coco.is_coco(file))]
    if len(lists) == 1:
        return _from_file(lists[0], images)
    if classes:
        (name,) = classes.pop()
        raise WeaklocError(f"{path} holds just one class, {name}. If the classes are inside it, give {path / name}")
    raise WeaklocError(f"{path} holds no {'labels' if by_folder else 'photos'}. Expected {LAYOUTS}")


def annotated(folder: Path, files: list[Path], images: Path | Sequence[Path] | None = None) -> Collection | None:
    """The labels from the annotation files among a folder's files, if it has any."""
    finder = _finder(folder, images)
    xml, photos = voc.annotation_files(folder, files), [file for file in files if is_image(file.name)]
    # Boxes drawn on a few of the photos in class folders do not make these a VOC dataset.
    sorted_in = {photo.labels for photo in in_class_folders(folder, photos)} - {()}
    if xml and not (len(sorted_in) > 1 and 2 * len(xml) < len(photos) and voc.photo_folder(folder) == folder):
        return _collected(f"the VOC annotations in {common_folder(xml)}", list(voc.read(xml, finder)))
    near = [file for file in files if folder in file.parents[:2] and file.name not in PREDICTIONS]
    if documents := [file for file in near if coco.is_coco(file)]:
        entries = [photo for file in documents for photo in coco.read(file, finder)]
        return _collected(", ".join(map(str, documents)), entries)
    sheets = [file for file in near if file.parent == folder and file.suffix.lower() in SHEETS]
    sheets = [file for file in sheets if folded(file.stem) == "labels"] or list(filter(sheet.has_label_column, sheets))
    if len(sheets) > 1:
        raise WeaklocError(f"{folder} holds several tables of labels. Name one: {', '.join(map(str, sheets))}")
    return _from_file(sheets[0], images) if sheets else None


def in_class_folders(folder: Path, files: Sequence[Path]) -> Iterator[Photo]:
    """CLASS/.../photo, or SPLIT/CLASS/.../photo. A photo that is in no class's folder has no label."""
    paths = {file: file.relative_to(folder).parts[:-1] for file in files if is_image(file.name)}
    # `train` alone could be a class. Beside `test`, or with nothing else beside it, it is a split.
    tops = {parts[0] for parts in paths.values() if parts}
    splits = {top for top in tops if split_named(top)}
    has_splits = splits == tops or len(set(map(split_named, splits))) > 1
    for file, parts in paths.items():
        if has_splits and parts:
            split = split_named(parts[0]) or folded(parts[0])
            if len(parts) > 1 or split == "train":  # a test set may well come without labels
                yield Photo(file, parts[1:2], split)
        else:
            yield Photo(file, parts[:1])


def _from_file(path: Path, images: Path | Sequence[Path] | None) -> Collection:
    if path.suffix.lower() in (*SHEETS, ".txt"):
        return _collected(str(path), list(sheet.read(path, _finder(path.parent, images))))
    if path.suffix.lower() == ".json":
        around = path.parent.parent if folded(path.parent.name) == "annotations" else path.parent
        return _collected(str(path), list(coco.read(path, _finder(around, images))))
    hint = (
        "Save it as CSV UTF-8"
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers")
        else f"Expected {LAYOUTS}"
    )
    raise WeaklocError(f"{path}: cannot read labels from this kind of file. {hint}")


def _finder(folder: Path, images: Path | Sequence[Path] | None) -> Finder:
    return Finder(folder) if images is None else Finder(images, chosen=True)


def _collected(origin: str, entries: list[Photo]) -> Collection:
    if not entries:
        raise WeaklocError(f"{origin}: no photo is listed")
    if not any(entry.path.exists() for entry in entries):
        raise WeaklocError(
            f"{origin}: none of its photos was found, such as {entries[0].path}. "
            "If they are elsewhere, use fit's --images, or locate's IMAGES with --labels"
        )
    return Collection.of(origin, entries)
