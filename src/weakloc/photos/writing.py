"""Runs a model over many photos, into a folder of exports.

Results gather in a hidden folder, with a journal that has a line per finished photo. So an interrupted run
carries on, memory stays flat, and nothing appears under its real name before all of it is there.
"""

import json
import logging
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from weakloc import __version__
from weakloc.data import images
from weakloc.data.own.collection import folded
from weakloc.data.own.files import OUTPUT_MARK
from weakloc.errors import WeaklocError, raise_all, unknown
from weakloc.export.boxes import FORMATS, Box, Entries, Entry, class_list
from weakloc.export.indexed_png import encode_mask
from weakloc.parallel import ordered_map
from weakloc.photos import pictures
from weakloc.photos.inputs import Input
from weakloc.photos.model import Located, Model, check_threshold
from weakloc.photos.scratch import fingerprint, held
from weakloc.plan.identity import digest
from weakloc.progress import progress

log = logging.getLogger(__name__)
STAGING, JOURNAL = ".weakloc-unfinished", ".journal"
MASK, OVERLAY = "masks/{}.png", "overlays/{}.jpg"


@dataclass(frozen=True)
class Request:
    formats: Sequence[str] = ("csv",)
    masks: bool = False
    overlays: bool = False
    copy_images: bool = False
    threshold: float | None = None
    crf: bool = False

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        for name in set(self.formats) - FORMATS.keys():
            raise unknown("format", name, FORMATS)

    @property
    def copies(self) -> set[str]:
        return {FORMATS[name].copies for name in self.formats if self.copy_images}

    def files(self) -> dict[str, Callable[[Entries, list[str]], Iterable[str]]]:
        listed = {"classes.txt": class_list} if self.masks else {}
        return listed | {name: writer for kind in self.formats for name, writer in FORMATS[kind].files.items()}

    def names(self, stems: Iterable[str]) -> Iterator[str]:
        """Every file that is written, with those that describe the whole last."""
        patterns = {*[MASK] * self.masks, *[OVERLAY] * self.overlays, *self.copies}
        patterns |= {pattern for kind in self.formats for pattern in FORMATS[kind].photo_files}
        yield from (pattern.format(stem) for stem in stems for pattern in sorted(patterns))
        yield from self.files()


@dataclass(frozen=True)
class Journal:
    """Going through it gives the entries of the photos that could be read."""

    path: Path

    def lines(self) -> Iterator[dict[str, Any]]:
        with self.path.open("rb") as file:
            yield from map(json.loads, file)

    def __iter__(self) -> Iterator[Entry]:
        for line in self.lines():
            if entry := line.get("entry"):
                yield Entry(*entry)._replace(boxes=[Box(*box) for box in entry[-1]])

    def keep(self, keys: Iterable[str]) -> int:
        """Cut it off at the first line that is unfinished or not that of the next key. Returns the lines kept."""
        kept = end = 0
        with self.path.open("ab+") as file:
            file.seek(0)
            for key, line in zip(keys, file, strict=False):
                if not (line.startswith(f'{{"key": "{key}"'.encode()) and line.endswith(b"\n")):
                    break
                kept, end = kept + 1, end + len(line)
            file.truncate(end)
        return kept


def write(model: Model, inputs: Sequence[Input], out: Path, request: Request, overwrite: bool = False) -> list[str]:
    """Returns what is wrong with each photo that could not be read. If none could, nothing is written."""
    labelled = {one.source: one for one in inputs if one.labels is not None}
    inputs = list(({one.source: one for one in inputs} | labelled).values())  # a photo may have been named twice
    stems = _stems([one.name for one in inputs])
    _check_free(out, request.names(stems), inputs, overwrite)
    _claim(out)
    with held(staging := out / STAGING):
        journal = _run(model, inputs, stems, request, staging)
        problems = [line["error"] for line in journal.lines() if "error" in line]
        if found := Counter(len(entry.boxes) for entry in journal):
            for name, writer in request.files().items():
                _put(staging / name, map(_encoded, writer(journal, model.classes)))
            names = list(request.names(entry.stem for entry in journal))
            _check_free(out, names, inputs, overwrite)
            journal.path.unlink()
            _publish(names, staging, out)
            boxes, empty = sum(found.elements()), f", {found[0]:,} of them with none" * bool(found[0])
            log.info("Found %s boxes in %s photos%s. Wrote %s", f"{boxes:,}", f"{found.total():,}", empty, out)
        shutil.rmtree(staging)
    return problems


def _run(model: Model, inputs: Sequence[Input], stems: list[str], request: Request, staging: Path) -> Journal:
    """Writes each photo's own files and then its line, from where an earlier run stopped."""
    journal, settings = Journal(staging / JOURNAL), [__version__, fingerprint(model.path), vars(request)]

    def key(at: int) -> str:
        return digest(settings, fingerprint(Path(str(inputs[at].source))), inputs[at].labels, stems[at])

    def line(item: tuple[int, Located]) -> str:
        at, found = item
        if found.error:
            return json.dumps({"key": key(at), "error": found.error})
        return json.dumps(
            {"key": key(at), "entry": _stage(found, inputs[at], stems[at], model.classes, request, staging)}
        )

    if done := journal.keep(map(key, range(len(inputs)))):
        log.info("Carrying on after %d photos", done)
    lines = ordered_map(line, enumerate(model.results(inputs[done:], request.threshold, request.crf), done))
    with journal.path.open("a", buffering=1) as file:
        for text in progress(lines, label="Locating", initial=done, total=len(inputs)):
            file.write(f"{text}\n")
    return journal


def _publish(names: list[str], staging: Path, out: Path) -> None:
    for top in {name.partition("/")[0] for name in names if "/" in name}:
        # In a folder of our own, the copies and their annotations are a dataset that `fit` may be given.
        if top in ("masks", "overlays") or not (out / OUTPUT_MARK).exists():
            _claim(out / top)
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging / name, out / name)


def _stage(found: Located, one: Input, stem: str, classes: list[str], request: Request, staging: Path) -> Entry:
    entry = Entry(f"{stem}.jpg" if request.copy_images else found.image, stem, found.width, found.height, found.boxes)
    contents = {
        pattern: _encoded(writer(entry, classes))
        for kind in request.formats
        for pattern, writer in FORMATS[kind].photo_files.items()
    }
    if request.masks:
        mask = found.mask()
        contents[MASK] = encode_mask(mask) if mask.itemsize == 1 else pictures.deep_png(mask)
    if request.overlays:
        contents[OVERLAY] = images.encode(found.overlay())
    if request.copies:
        contents |= dict.fromkeys(request.copies, pictures.upright_jpeg(Path(str(one.source))))
    for pattern, content in contents.items():
        _put(staging / pattern.format(stem), [content])
    return entry


def _stems(names: list[str]) -> list[str]:
    """A name without its extension. Photos that would then share files, on any file system, keep it."""
    stems = [name.removesuffix(PurePosixPath(name).suffix).strip() for name in names]
    uses = Counter(map(folded, stems))
    taken = {key for key, count in uses.items() if count == 1}
    for at, name in enumerate(names):
        if uses[folded(stems[at])] > 1:
            while folded(name) in taken:
                name += "_"
            stems[at] = name
            taken.add(folded(name))
    return stems


def _check_free(out: Path, names: Iterable[str], inputs: Sequence[Input], overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise WeaklocError(f"{out} is not a folder")
    taken = [out / name for name in names if os.path.lexists(out / name)]
    if taken and not overwrite:
        more = f" (and {len(taken) - 1:,} more)" if taken[1:] else ""
        raise WeaklocError(f"{taken[-1]} exists{more}. Choose another --out, or add --overwrite")
    photos = {os.path.realpath(str(one.source)) for one in inputs} if taken else set()
    raise_all(
        "these would be replaced, but are folders or the photos themselves. Choose another --out",
        [str(path) for path in taken if path.is_dir() or os.path.realpath(path) in photos],
    )


def _claim(folder: Path) -> None:
    """Mark a folder as ours, unless it already holds something."""
    folder.mkdir(parents=True, exist_ok=True)
    with os.scandir(folder) as entries:
        if next(entries, None) is None:
            (folder / OUTPUT_MARK).touch()


def _put(path: Path, pieces: Iterable[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(pieces)


def _encoded(text: str) -> bytes:
    """A file name that is not UTF-8 keeps its bytes."""
    return text.encode(errors="surrogateescape")
