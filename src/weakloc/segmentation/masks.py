"""Stored masks: an indexed PNG for each image at its own size, with and without the CRF."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.data.images import decode_indices


@dataclass(frozen=True)
class Masks:
    """Images are addressed by position. Position i has two PNGs: 2i with the CRF, and 2i + 1 without."""

    content: np.ndarray
    starts: np.ndarray
    non_finite: np.ndarray  # such an image's masks are all background
    header: storage.Header  # that of the segments, and `scoring`

    @classmethod
    def of(cls, pngs: Sequence[bytes], non_finite: Sequence[bool], header: storage.Header) -> "Masks":
        starts = np.cumsum([0, *map(len, pngs)])
        return cls(np.frombuffer(b"".join(pngs), np.uint8), starts, np.array(non_finite), header)

    def save(self, path: Path) -> None:
        arrays = {"content": self.content, "starts": self.starts, "non_finite": self.non_finite}
        storage.save(path, "masks", arrays, self.header)

    @classmethod
    def load(cls, path: Path) -> "Masks":
        arrays, header = storage.load(path, "masks")
        return cls(header=header, **arrays)

    def png(self, position: int, crf: bool = True) -> bytes:
        at = 2 * position + (not crf)
        return self.content[self.starts[at] : self.starts[at + 1]].tobytes()

    def labels(self, position: int, crf: bool = True) -> np.ndarray:
        """0 is the background, and class k is k + 1."""
        return decode_indices(self.png(position, crf))
