"""VOC's XML, in the dataset's own layout or beside each photo, as labelling tools save it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from weakloc.data.names import is_image, read_names
from weakloc.data.own.collection import Photo, folded, split_named
from weakloc.data.own.files import OUTPUT_MARK, Finder
from weakloc.data.xmlfile import read_annotation
from weakloc.errors import WeaklocError, within

SNIFFED_BYTES = 1024
LISTS = ("trainval", "train", "val", "test")  # a photo belongs to the last that names it


def annotation_files(folder: Path, files: Sequence[Path]) -> list[Path]:
    found = [file for file in files if file.suffix.lower() == ".xml" and _is_annotation(file)]
    if len(roots := sorted({root for file in found if (root := _root(file)) and (root / "JPEGImages").is_dir()})) > 1:
        raise WeaklocError(f"{folder} holds several VOC datasets. Name one: {', '.join(map(str, roots))}")
    return found


def photo_folder(folder: Path) -> Path:
    """A VOC dataset's other pictures are masks."""
    found = [path for depth in range(3) for path in folder.glob(f"{'VOC*/' * depth}JPEGImages")]
    found = [path for path in found if not (path / OUTPUT_MARK).exists()]
    return found[0] if len(found) == 1 else folder


def read(files: Sequence[Path], finder: Finder) -> Iterator[Photo]:
    splits = {root: _splits(root) for root in set(map(_root, files)) if root}
    for file in files:
        annotation, root = read_annotation(file), _root(file)
        id_ = file.relative_to(_annotations(file) or file.parent).with_suffix("").as_posix()
        near = root / "JPEGImages" if root else file.parent
        # Files are renamed more often than the name inside them.
        stated = annotation.filename
        with within(file):
            path = finder.find(f"{id_}{Path(stated).suffix if is_image(stated) else ''}", near)
            for name in filter(None, (id_, stated)):
                path = path if path.is_file() else finder.find(name, near)
        # VOC's pixels count from 1, and both corners are inclusive.
        boxes = [(one.name, (x0 - 1, y0 - 1, x1, y1)) for one in annotation.objects for x0, y0, x1, y1 in [one.corners]]
        split = (splits[root].get(id_) if root else "") or split_named((root or file.parent).name)
        yield Photo(path, tuple(name for name, _ in boxes), split, tuple(boxes), annotation.size)


def _is_annotation(path: Path) -> bool:
    """Cameras and editors leave XML too. A damaged file in the annotations' own folder is still one of them."""
    with path.open("rb") as file:
        return b"<annotation" in file.read(SNIFFED_BYTES) or _annotations(path) is not None


def _annotations(file: Path) -> Path | None:
    return next((folder for folder in file.parents[:3] if folded(folder.name) == "annotations"), None)


def _root(file: Path) -> Path | None:
    return folder.parent if (folder := _annotations(file)) else None


def _splits(root: Path) -> dict[str, str]:
    lists = {name: root / "ImageSets" / "Main" / f"{name}.txt" for name in LISTS}
    found = {id_: name for name, path in lists.items() if path.exists() for id_ in read_names(path)}
    return {id_: name.replace("trainval", "train") for id_, name in found.items()}
