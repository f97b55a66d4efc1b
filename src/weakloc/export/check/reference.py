"""The ids and sizes of a VOC split, from wherever the user has them: a folder, an official tar, or a pack."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO

from PIL import Image

from weakloc.data import archives
from weakloc.data.images import Size
from weakloc.data.names import read_names
from weakloc.data.packed import INDEX, Pack
from weakloc.plan import layout
from weakloc.progress import progress


@dataclass(frozen=True)
class Reference:
    source: str
    ids: frozenset[str]
    size: Callable[[str], Size | None]  # width and height; None where the image cannot be read


@dataclass(frozen=True)
class Places:
    archive: Path
    datasets: Path | None
    given: bool  # `datasets` was named for this check, so no other place counts

    def find(self, year: str, task: str, split: str) -> Reference | None:
        """`task` is Main or Segmentation."""
        return next(self._candidates(year, task, split), None)

    def _candidates(self, year: str, task: str, split: str) -> Iterator[Reference]:
        listing = f"ImageSets/{task}/{split}.txt"
        # An archive that the workflow made goes with the data of its own scale.
        folder = self.archive.absolute().parent
        if not self.given and folder.match(f"{layout.RESULTS}/*/submissions"):
            yield from _packs(folder.parents[2] / layout.DATA / folder.parent.name, year, task, split)
        if self.datasets:
            yield from _folders(self.datasets, year, listing)
            yield from _tars(self.datasets.glob(f"VOC*{year}*.tar"), listing)
        if not self.given:
            yield from _packs(layout.DATA / "paper", year, task, split)


def image_size(file: Path | IO[bytes]) -> Size | None:
    """From the header alone."""
    try:
        with Image.open(file) as image:
            return image.size
    except OSError:
        return None


def _packs(scale: Path, year: str, task: str, split: str) -> Iterator[Reference]:
    name = split if task == "Main" else f"seg_{split}"
    for index in sorted(scale.glob(f"voc{year[2:]}*/{INDEX}")):
        if name in (pack := Pack(index.parent)).splits:
            sizes = {pack.ids[row]: pack.size(row) for row in pack.split(name)}
            yield Reference(f"{pack.folder} ({pack.title})", frozenset(sizes), sizes.get)


def _folders(root: Path, year: str, listing: str) -> Iterator[Reference]:
    name = f"VOC{year}"
    for folder in (root / "VOCdevkit" / name, root / name, *([root] if root.resolve().name == name else [])):
        if (folder / listing).is_file():
            ids = frozenset(read_names(folder / listing))
            yield Reference(str(folder), ids, cache(partial(_size_in, folder / "JPEGImages")))


def _size_in(folder: Path, image: str) -> Size | None:
    return image_size(folder / f"{image}.jpg")


def _tars(paths: Iterator[Path], listing: str) -> Iterator[Reference]:
    for path in sorted(paths):
        if ("test" in path.name) != listing.endswith("/test.txt"):
            continue
        ids, sizes = [], {}
        with archives.reading(path):
            for name, _, content in progress(archives.members(path), label=f"Reading {path.name}", unit=" files"):
                if name.match(listing):
                    ids = content.read().decode(errors="replace").split()
                elif name.parent.name == "JPEGImages":
                    sizes[name.stem] = image_size(content)
        if ids:
            yield Reference(str(path), frozenset(ids), sizes.get)
