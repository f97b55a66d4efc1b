"""The archive that the PASCAL VOC evaluation server takes: a gzip-compressed tar whose top folder is `results`."""

import gzip
import io
import tarfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Literal

from weakloc.atomic import atomic_path
from weakloc.errors import WeaklocError


def write_segmentation_archive(path: Path, masks: Iterable[tuple[str, bytes]], year: int, split: str) -> None:
    """From (image id, `encode_mask`'s PNG) pairs. It enters comp6, since pretrained weights are outside data."""
    folder = f"results/VOC{year}/Segmentation/comp6_{split}_cls"
    write_archive(path, ((f"{folder}/{image}.png", png) for image, png in masks))


def write_main_archive(
    path: Path, task: Literal["cls", "det"], classes: Iterable[tuple[str, list[str]]], year: int, split: str
) -> None:
    """From each class's name and lines. It enters comp2 or comp4, likewise."""
    stem = f"results/VOC{year}/Main/comp{2 if task == 'cls' else 4}_{task}_{split}"
    write_archive(
        path, ((f"{stem}_{name}.txt", "".join(f"{line}\n" for line in lines).encode()) for name, lines in classes)
    )


def write_archive(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """One file is in memory at a time. No time or owner is stored, so the same files give the same bytes."""
    written: set[str] = set()
    with (
        atomic_path(path) as temporary,
        temporary.open("wb") as raw,
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive,
    ):
        for name, content in files:
            if name in written:
                raise WeaklocError(f"{path}: {name} was given twice")
            for folder in map(str, reversed(PurePosixPath(name).parents[:-1])):
                if folder not in written:
                    entry = tarfile.TarInfo(folder)
                    entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                    archive.addfile(entry)
                    written.add(folder)
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
            written.add(name)
        if not written:
            raise WeaklocError(f"{path}: there are no results to put in it")
