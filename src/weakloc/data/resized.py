"""Images squashed to one size. Where they fit on disk, they are decoded once for all epochs and runs."""

import hashlib
import os
import shutil
from pathlib import Path

import numpy as np
from filelock import FileLock

from weakloc.atomic import atomic_path
from weakloc.data.images import squash
from weakloc.data.packed import Pack
from weakloc.errors import WeaklocError
from weakloc.parallel import ordered_map
from weakloc.plan import layout
from weakloc.progress import progress

VARIABLE = "WEAKLOC_CACHE_GIB"


def most_cached_bytes() -> int:
    """For one split at one size."""
    if not (limit := os.environ.get(VARIABLE) or "32").isdecimal():
        raise WeaklocError(f"{VARIABLE} must be a whole number, not '{limit}'")
    return int(limit) * 2**30


class ResizedImages:
    """Indexed by position in `rows`. The pixels are the same with and without the cache."""

    def __init__(self, pack: Pack, rows: np.ndarray, side: int, cache: Path | None = layout.RESIZED) -> None:
        self.pack, self.rows, self.side = pack, rows, side
        self._stored = self._open_cache(cache) if cache else None

    @property
    def is_cached(self) -> bool:
        return self._stored is not None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: np.ndarray) -> np.ndarray:
        """n x side x side x 3, uint8."""
        if self._stored is not None:
            return self._stored.take(positions, 0)
        return np.stack([self._decode(row) for row in self.rows[positions]])

    def _decode(self, row: int) -> np.ndarray:
        return squash(self.pack.content(row), self.side)

    def _open_cache(self, folder: Path) -> np.ndarray | None:
        shape = (len(self), self.side, self.side, 3)
        size = int(np.prod(shape))
        path = folder / f"{self.pack.identity}-{hashlib.sha256(self.rows.tobytes()).hexdigest()[:12]}-{self.side}.rgb"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists() or path.stat().st_size != size:
                for abandoned in folder.glob(f".{path.name}.*"):
                    abandoned.unlink()
                if size > min(most_cached_bytes(), shutil.disk_usage(folder).free // 2):
                    return None
                with atomic_path(path) as temporary, temporary.open("wb") as file:
                    for image in progress(ordered_map(self._decode, self.rows), label="Resizing", total=len(self)):
                        file.write(image.data)
        return np.asarray(np.memmap(path, np.uint8, "r", shape=shape))
