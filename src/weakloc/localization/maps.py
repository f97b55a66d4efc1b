"""Stored score maps: at the network's own resolution, for the present and the five best classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.data.packed import Pack, open_images
from weakloc.errors import WeaklocError
from weakloc.plan.jobs import Images

BEST_CLASSES = 5


@dataclass(frozen=True)
class Maps:
    """Images are addressed by position. Position i has the entries starts[i] to starts[i + 1]."""

    rows: np.ndarray  # each image's row in the pack
    starts: np.ndarray
    classes: np.ndarray  # each entry's class
    slots: np.ndarray  # each entry's index in `maps`; entries with the same map share one
    maps: np.ndarray  # slots x h x w, float32; float16 for segments, in which class 0 is the background
    logits: np.ndarray | None
    header: storage.Header  # `run`, `images`, `options` and `hardware`

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        storage.save(path, "maps", arrays, self.header)

    @classmethod
    def load(cls, path: Path) -> "Maps":
        arrays, header = storage.load(path, "maps")
        return cls(logits=arrays.pop("logits", None), header=header, **arrays)

    @classmethod
    def joined(cls, parts: Sequence["Maps"]) -> "Maps":
        """The parts' images, one after another."""
        entries = np.cumsum([0, *(len(part.classes) for part in parts)])
        slots = np.cumsum([0, *(len(part.maps) for part in parts)])
        logits = [part.logits for part in parts if part.logits is not None]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([[0], *(part.starts[1:] + entries[at] for at, part in enumerate(parts))]),
            np.concatenate([part.classes for part in parts]),
            np.concatenate([part.slots + slots[at] for at, part in enumerate(parts)]),
            np.concatenate([part.maps for part in parts]),
            np.concatenate(logits) if logits else None,
            parts[0].header,
        )

    def at(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """An image's stored classes, and their maps."""
        span = slice(*self.starts[position : position + 2])
        return self.classes[span], self.maps[self.slots[span]]

    def of(self, position: int, label: int) -> np.ndarray:
        classes, maps = self.at(position)
        return maps[classes == label][0]

    def best(self, position: int) -> np.ndarray:
        """The most likely classes, in order. Their maps are stored whatever the image's labels are."""
        if self.logits is None:
            raise WeaklocError(f"{self.header['run']['name']} does not classify, so it cannot guess an image's classes")
        stored = self.at(position)[0]
        return stored[np.lexsort((stored, -self.logits[position, stored]))][:BEST_CLASSES]

    def rank(self, position: int, label: int) -> int | None:
        """The class's place among the predictions, from 0. Ties go to the lower class; NaN comes last."""
        if self.logits is None:
            return None
        logits = self.logits[position]
        if np.isnan(logits).any():
            return max(len(logits), BEST_CLASSES)
        return int((logits > logits[label]).sum() + (logits[:label] == logits[label]).sum())


def opened(path: Path) -> tuple[Maps, Pack, np.ndarray]:
    """Stored maps, with the pack and the rows that they are of."""
    maps = Maps.load(path)
    return maps, *open_images(Images.parse(maps.header["images"]))
