"""Hands finished results to DVC, each with a .dvc file of its own, so that any part can be pulled alone."""

import subprocess
import sys
from pathlib import Path

from weakloc.errors import WeaklocError
from weakloc.housekeeping.stored import matching, named, pointer
from weakloc.plan import layout

AT_ONCE = 200  # paths on one command line


def shareable(datasets: bool) -> list[Path]:
    """New results, and all that have a fixed path and so may have changed.

    A real dataset is licensed: unless `datasets`, only the record of its checksums is shared.
    """
    finished = [path for path in named() if path.is_file() or (path / "model.safetensors").exists()]
    new = [path for path in finished if not pointer(path).exists() or _written(path) > _written(pointer(path))]
    packs = [stamp.parent for stamp in matching(layout.DATA, "[!.]*/id-*")]
    shared = [pack for pack in packs if datasets or pack.parent.name == "demo" or pointer(pack).exists()]
    tables = [stamp.parent for stamp in matching(layout.RESULTS, "tables/*/id-*")]
    return [*new, *shared, *matching(layout.DATA, "*.json"), *tables, *matching(layout.RESULTS, "figures/", "report/")]


def track(paths: list[Path]) -> None:
    for start in range(0, len(paths), AT_ONCE):
        some = paths[start : start + AT_ONCE]
        if subprocess.run([sys.executable, "-m", "dvc", "--wait-for-lock", "add", *some]).returncode:
            raise WeaklocError("DVC did not take the results, which are unharmed. Its message is above")
        for path in some:
            pointer(path).touch()  # DVC leaves it alone if the content was the same


def _written(path: Path) -> int:
    """Files are replaced by renaming, so a folder's own time follows theirs."""
    return path.stat().st_mtime_ns
