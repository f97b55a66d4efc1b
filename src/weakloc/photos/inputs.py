"""What to locate in: the photos that some paths stand for, their names, and their labels where those are known."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from weakloc.data.names import is_image
from weakloc.data.own import layouts, voc
from weakloc.data.own.collection import Collection, Photo, folded, split_named
from weakloc.data.own.files import absolute, files_under
from weakloc.errors import WeaklocError, unknown

log = logging.getLogger(__name__)
PathLike = str | os.PathLike[str]
Source = PathLike | Image.Image | np.ndarray
# A file or folder of labels; one class for all; for each photo its label, its labels or None; or whether to use those
# that come with the photos.
Labels = PathLike | Sequence[str | Iterable[str] | None] | bool


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    source: Path | Image.Image | np.ndarray
    labels: tuple[int, ...] | None = None  # None where they are to be predicted
    error: str | None = None


def gather(sources: Source | Iterable[Source], classes: list[str], labels: Labels = True) -> list[Input]:
    """A file is named by its path from the folder that holds all the sources, and a picture by its position."""
    single = isinstance(sources, str | os.PathLike | Image.Image) or (
        isinstance(sources, np.ndarray) and sources.ndim < 4
    )
    index = {folded(name): label for label, name in enumerate(classes)}
    inputs: list[Input] = []
    roots = []
    listed: list[Any] = [sources] if single else list(sources)  # type: ignore[arg-type]
    for source in listed:
        if isinstance(source, Image.Image | np.ndarray):
            inputs.append(Input(str(len(inputs)), source))
        elif isinstance(source, str | os.PathLike):
            try:
                root, paths, known = _expanded(absolute(source), index, labels is True)
            except WeaklocError as error:
                if len(listed) == 1:
                    raise
                # A shell's * takes in notes and empty folders too. They are named, like any unreadable photo.
                inputs.append(Input(os.fspath(source), absolute(source), error=str(error)))
                continue
            roots.append(root)
            inputs += _labelled([Input("", path) for path in paths], known, index)
        else:
            raise WeaklocError(f"expected a path, a Pillow image or an array, not {type(source).__name__}")
    top = os.path.commonpath(roots) if roots else ""
    inputs = [one if one.name else replace(one, name=_name(one.source, top)) for one in inputs]
    if isinstance(labels, bool):
        return inputs
    if isinstance(labels, str | os.PathLike) and folded(os.fspath(labels)) in index:
        labels = [os.fspath(labels)] * len(inputs)
    if isinstance(labels, str | os.PathLike):
        files = list(dict.fromkeys(one.source for one in inputs if isinstance(one.source, Path)))
        collection = layouts.read(Path(labels), files)
        inputs = _labelled(inputs, collection, index)
        if all(one.labels is None for one in inputs):
            raise WeaklocError(f"{collection.origin}: it has no labels for any of these photos")
        return inputs
    if len(labels) != len(inputs):
        raise WeaklocError(f"there are {len(inputs)} photos, but labels for {len(labels)}")
    return [replace(one, labels=_indices(names, index)) for one, names in zip(inputs, labels, strict=True)]


def gather_lazily(sources: Source | Iterable[Source], classes: list[str], labels: Labels) -> Iterable[Input]:
    """Pictures that come one by one, such as a video's frames, are not all held at once."""
    if not isinstance(sources, Iterator) or not isinstance(labels, bool):
        return gather(sources, classes, labels)
    head = list(islice(sources, 1))
    if not head or isinstance(head[0], str | os.PathLike):
        return gather(chain(head, sources), classes, labels)
    each = (one for source in chain(head, sources) for one in gather([source], classes, labels))
    return (replace(one, name=str(at)) for at, one in enumerate(each))


def _expanded(path: Path, index: dict[str, int], with_labels: bool) -> tuple[Path, list[Path], Collection | None]:
    """The folder from which to name a path's photos, the photos, and the labels that come with them."""
    if not path.is_dir():
        if path.suffix.lower() not in layouts.LABEL_FILES:
            return path.parent, [path], None
        listed = layouts.read(path)
        return listed.root, [photo.path for photo in listed.photos], listed if with_labels and listed.classes else None
    files = list(files_under(path))
    root = voc.photo_folder(path)
    if not (photos := [file for file in files if is_image(file.name) and file.is_relative_to(root)]):
        raise WeaklocError(f"{path}: it holds no photos")
    if not with_labels:
        return root, photos, None
    try:
        known = layouts.annotated(path, files)
    except WeaklocError as error:
        raise WeaklocError(f"{error}\nTo predict the labels instead of reading them, use --no-labels") from error
    if known is None:
        filed = [one for one in layouts.in_class_folders(path, photos) if one.labels and folded(one.labels[0]) in index]
        if not filed and folded(path.name) in index and not split_named(path.name):
            return (
                root,
                photos,
                Collection.of(f"the name of {path}", (Photo(one, (path.name,)) for one in photos), path),
            )
        known = Collection.of(f"the folders in {path}", filed, path) if filed else None
    return root, photos, known


def _labelled(inputs: list[Input], known: Collection | None, index: dict[str, int]) -> list[Input]:
    if known is None:
        return inputs
    strange = [name for name in known.classes if folded(name) not in index]
    if strange and strange == known.classes:
        raise WeaklocError(
            f"{known.origin}: none of its classes ({', '.join(strange[:5])}) is one of the model's "
            f"({', '.join(list(index)[:5])}). To predict the labels instead of reading them, use --no-labels"
        )
    if strange:
        log.warning("The model does not know these classes, which get no boxes: %s", ", ".join(strange))
    table = {
        photo.path: tuple(sorted(index[key] for key in map(folded, photo.labels) if key in index))
        for photo in known.photos
    }
    inputs = [replace(one, labels=table.get(one.source)) if isinstance(one.source, Path) else one for one in inputs]
    log.info(
        "Labels of %d of %d photos are from %s",
        sum(one.labels is not None for one in inputs),
        len(inputs),
        known.origin,
    )
    return inputs


def _indices(names: str | Iterable[str] | None, index: dict[str, int]) -> tuple[int, ...] | None:
    if names is None:
        return None
    keys = {folded(str(name)) for name in ([names] if isinstance(names, str) else names)}
    for key in keys - index.keys():
        raise unknown("class", key, index)
    return tuple(sorted(index[key] for key in keys))


def _name(source: object, top: str) -> str:
    """A missing photo may lie outside `top`. Only its message then names it."""
    return Path(os.path.relpath(str(source), top)).as_posix()
