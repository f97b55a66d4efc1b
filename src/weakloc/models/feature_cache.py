"""Arrays that are costly to compute, kept on disk in shards and mapped into memory."""

import hashlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from torch import nn

from weakloc.atomic import atomic_path
from weakloc.data.resized import ResizedImages
from weakloc.plan import layout
from weakloc.plan.identity import digest
from weakloc.progress import progress

MOST_BYTES = 32 * 2**30
SHARD = 256  # items


def folder_for(images: ResizedImages, modules: list[nn.Module], *settings: object) -> Path:
    """Named after the images, the modules' weights, and whatever else shapes the features."""
    content = hashlib.sha256(images.rows.tobytes())
    for tensor in nn.ModuleList(modules).state_dict().values():
        content.update(tensor.cpu().numpy().tobytes())
    return layout.CACHE / "features" / f"{images.pack.identity}-{digest(content.hexdigest(), images.side, *settings)}"


class FeatureCache:
    """`cache[items]` is `compute(items)`. The items for which the disk has no room are computed at every use.

    An interrupted filling carries on after its last whole shard, and processes that fill one folder share the work.
    """

    def __init__(self, folder: Path, count: int, compute: Callable[[np.ndarray], np.ndarray], batch: int) -> None:
        self._compute, self._batch = compute, batch
        self._item = compute(np.zeros(1, np.int64))[0]
        folder.mkdir(parents=True, exist_ok=True)
        held = sum(path.stat().st_size for path in folder.glob("*.features"))
        room = min(MOST_BYTES, (shutil.disk_usage(folder).free + held) // 2) // self._item.nbytes
        self.stored = count if count <= room else room - room % SHARD
        shards = {
            folder / f"{start:09}.features": np.arange(start, min(start + SHARD, self.stored))
            for start in range(0, self.stored, SHARD)
        }
        with progress(label="Computing features", total=self.stored) as bar:
            for patience in (0, -1):  # first the shards that nobody else is filling, then wait for the others
                for path, items in shards.items():
                    with suppress(Timeout), FileLock(path.with_suffix(".lock"), patience):
                        self._fill(path, items, bar.update)
        self._shards = [
            np.memmap(path, self._item.dtype, "r", shape=(len(items), *self._item.shape))
            for path, items in shards.items()
        ]

    def __getitem__(self, items: np.ndarray) -> np.ndarray:
        found = np.empty((len(items), *self._item.shape), self._item.dtype)
        for at in np.flatnonzero(items < self.stored):
            found[at] = self._shards[items[at] // SHARD][items[at] % SHARD]
        if (missing := items >= self.stored).any():
            found[missing] = self._compute(items[missing])
        return found

    def _fill(self, path: Path, items: np.ndarray, advance: Callable[[int], object]) -> None:
        if path.exists() and path.stat().st_size == len(items) * self._item.nbytes:
            return
        for abandoned in path.parent.glob(f".{path.name}.*"):
            abandoned.unlink()
        with atomic_path(path) as temporary, temporary.open("wb") as file:
            for start in range(0, len(items), self._batch):
                file.write(self._compute(some := items[start : start + self._batch]).tobytes())
                advance(len(some))
