"""Checksums of users' files and folders, remembered for as long as nothing in them is touched."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from weakloc.atomic import write_text
from weakloc.parallel import ordered_map
from weakloc.plan import layout
from weakloc.plan.identity import digest
from weakloc.progress import progress


def is_litter(name: str) -> bool:
    """What file managers leave behind."""
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: Path) -> str:
    """A file's SHA-256; for a folder, that of its files' names and SHA-256 values."""
    files = sorted(_walk(str(path), "", ())) if path.is_dir() else [("", _state(path.stat()))]
    memo, state = layout.DIGESTS / f"{digest(str(path.resolve()))}.json", digest(files)
    if memo.exists() and (known := json.loads(memo.read_bytes()))["state"] == state:
        return known["checksum"]
    if path.is_dir():
        total = hashlib.sha256()
        lines = ordered_map(lambda file: f"{sha256(path / file[0])}  {file[0]}\n", files)
        for line in progress(lines, label=f"Identifying {path}", total=len(files)):
            total.update(os.fsencode(line))
        found = total.hexdigest()
    else:
        found = sha256(path)
    write_text(memo, json.dumps({"state": state, "checksum": found}))
    return found


def _state(status: os.stat_result) -> tuple[int, int, int]:
    # The change time catches a copy that keeps the size and the modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, tuple[int, int, int]]]:
    if (real := os.path.realpath(folder)) in above:  # a link back to an ancestor
        return
    for entry in list(os.scandir(folder)):
        if is_litter(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif entry.is_file():
            yield prefix + entry.name, _state(entry.stat())
