"""Stored score maps: at the network's own resolution, for the present and the five best classes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakloc import storage

BEST_CLASSES = 5


@dataclass(frozen=True)
class Maps:
    """Images are addressed by position. Position i has the entries starts[i] to starts[i + 1]."""

    rows: np.ndarray  # each image's row in the pack
    starts: np.ndarray
    classes: np.ndarray  # each entry's class
    slots: np.ndarray  # each entry's index in `maps`; entries with the same map share one
    maps: np.ndarray  # slots x h x w, float32
    logits: np.ndarray | None
    header: storage.Header  # `run`, `images` and `options`

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        storage.save(path, "maps", arrays, self.header)

    @classmethod
    def load(cls, path: Path) -> "Maps":
        arrays, header = storage.load(path, "maps")
        return cls(logits=arrays.pop("logits", None), header=header, **arrays)

    def of(self, position: int, label: int) -> np.ndarray:
        span = slice(*self.starts[position : position + 2])
        return self.maps[self.slots[span][self.classes[span] == label][0]]

    def rank(self, position: int, label: int) -> int | None:
        """The class's place among the predictions, from 0. Ties go to the lower class; NaN comes last."""
        if self.logits is None:
            return None
        logits = self.logits[position]
        if np.isnan(logits).any():
            return max(len(logits), BEST_CLASSES)
        return int((logits > logits[label]).sum() + (logits[:label] == logits[label]).sum())
