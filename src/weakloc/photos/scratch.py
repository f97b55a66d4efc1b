"""Hidden folders in which unfinished work waits for the same command to be run again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from weakloc.errors import WeaklocError


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other processes out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise WeaklocError(f"another weakloc is working in {folder}. Wait for it, or choose another --out") from error
    with lock:
        yield


def fingerprint(path: Path) -> list[object]:
    """Changes when the file does, and costs no reading."""
    try:
        status = path.stat()
    except OSError:
        return [str(path)]
    return [str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
