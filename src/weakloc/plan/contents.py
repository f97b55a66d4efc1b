"""Checksums of users' files and folders, remembered for as long as nothing in them is touched.

Planning must take seconds even beside ILSVRC. So past the limits below, a checksum covers every name but only
a fixed sample of the content.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from weakloc.atomic import write_text
from weakloc.parallel import ordered_map
from weakloc.plan import layout
from weakloc.plan.fields import SCALES
from weakloc.plan.identity import digest
from weakloc.progress import progress

MOST_FILES = 100_000
MOST_BYTES = 4 * 2**30
SAMPLE_EVERY = 1000  # files of a folder
SAMPLED_WHOLE = 32  # a folder of so few files tends to hold the lists
BLOCKS, BLOCK_BYTES = 256, 2**16  # of a large file
BATCH = 64  # files that a thread takes at once

State = tuple[int, int, int]


def is_litter(name: str) -> bool:
    """What file managers leave behind."""
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini", "__macosx")


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def checksum(path: Path, algorithm: str = "sha256") -> str:
    """A file's checksum; for a folder, the SHA-256 of its files' names and SHA-256 values."""
    if not path.is_dir():
        return _remembered(path, [algorithm, _state(path.stat())], lambda: _of_file(path, algorithm))
    folders = _survey(path)
    if sum(folder["count"] for folder in folders.values()) <= MOST_FILES and _bytes(path, folders) <= MOST_BYTES:
        names, files = "", sorted(_walk(str(path), "", ()))
    else:
        names = digest({prefix: folder["names"] for prefix, folder in folders.items() if folder["count"]})
        sample = sorted(prefix + name for prefix, folder in folders.items() for name in folder["sample"])
        files = [(name, _state((path / name).stat())) for name in sample]
    return _remembered(path, [names, files], lambda: _of_files(path, [name for name, _ in files], names))


def _remembered(path: Path, state: Any, compute: Callable[[], str]) -> str:
    memo, state = layout.DIGESTS / f"{digest(str(path.resolve()))}.json", digest(state)
    if memo.exists() and (known := json.loads(memo.read_bytes()))["state"] == state:
        return known["checksum"]
    found = compute()
    write_text(memo, json.dumps({"state": state, "checksum": found}))
    return found


def _of_file(path: str | Path, algorithm: str = "sha256") -> str:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs more than a small file)
        total = hashlib.new(algorithm, usedforsecurity=False)
        if (size := os.fstat(file.fileno()).st_size) <= MOST_BYTES:
            while block := file.read(min(size + 1, 2**20)):
                total.update(block)
        else:
            total.update(str(size).encode())
            for number in range(BLOCKS):
                file.seek(number * max(0, size - BLOCK_BYTES) // (BLOCKS - 1))
                total.update(file.read(BLOCK_BYTES))
        return total.hexdigest()


def _of_files(root: Path, names: list[str], heading: str) -> str:
    def lines(start: int) -> str:
        return "".join(f"{_of_file(f'{root}/{name}')}  {name}\n" for name in names[start : start + BATCH])

    total, starts = hashlib.sha256(heading.encode()), range(0, len(names), BATCH)
    for text in progress(ordered_map(lines, starts), label=f"Identifying {root}", total=len(starts), unit_scale=BATCH):
        total.update(os.fsencode(text))
    return total.hexdigest()


def _survey(root: Path) -> dict[str, Any]:
    """What each folder under `root` holds. A folder is listed again only if its own times have changed."""
    memo = layout.DIGESTS / f"{digest(str(root.resolve()))}.folders.json"
    known = json.loads(memo.read_bytes()) if memo.exists() else {}
    found: dict[str, Any] = {}
    pending: list[tuple[str, tuple[tuple[int, int], ...]]] = [("", ())]
    with progress(label=f"Listing {root}", unit=" folders") as bar:
        while pending:
            prefix, above = pending.pop()
            status = (root / prefix).stat()
            if (node := (status.st_dev, status.st_ino)) in above:  # a link back to an ancestor
                continue
            state = [status.st_ino, *_state(status)]
            is_known = prefix in known and known[prefix]["state"] == state
            found[prefix] = known[prefix] if is_known else _listed(root / prefix) | {"state": state}
            below = (f"{prefix}{name}/" for name in found[prefix]["folders"])
            pending += [(inner, (*above, node)) for inner in below if not _is_ours(root / inner)]
            bar.update()
    if found != known:
        write_text(memo, json.dumps(found))
    return found


def _listed(folder: Path) -> dict[str, Any]:
    files, folders = entries(folder)
    return {
        "count": len(files),
        "names": hashlib.sha256(os.fsencode("/".join(files))).hexdigest()[:12],
        "sample": files if len(files) <= SAMPLED_WHOLE else files[::SAMPLE_EVERY],
        "folders": folders,
    }


def entries(folder: Path) -> tuple[list[str], list[str]]:
    """The sorted names of a folder's files and of its folders, without litter."""
    with os.scandir(folder) as scan:
        found = [entry for entry in scan if not is_litter(entry.name)]
    files = sorted([entry.name for entry in found if entry.is_file()])
    return files, sorted(entry.name for entry in found if entry.is_dir()) if len(files) < len(found) else []


def _bytes(root: Path, folders: dict[str, Any]) -> float:
    """Estimated from the sample."""
    return sum(
        (root / prefix / name).stat().st_size * folder["count"] / len(folder["sample"])
        for prefix, folder in folders.items()
        for name in folder["sample"]
    )


def _is_ours(folder: Path) -> bool:
    """A user's folder may hold the working folder, and what we write must not change its checksum."""
    ours = [layout.CACHE, layout.CONFIG, layout.LOGS, layout.RESULTS, layout.ARCHIVES, layout.WEIGHTS]
    ours += [layout.DATA / scale for scale in SCALES]
    return any(folder.name == own.name and folder.resolve() == own.resolve() for own in ours)


def _state(status: os.stat_result) -> State:
    # The change time catches a copy that keeps the size and the modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, State]]:
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in list(os.scandir(folder)):
        if is_litter(entry.name):
            continue
        if entry.is_dir() and not _is_ours(Path(entry.path)):
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
        elif entry.is_file():
            yield prefix + entry.name, _state(entry.stat())
