"""Reads a packed dataset. Images are addressed by row, from any number of threads or processes."""

from functools import cached_property
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.data import images
from weakloc.data.records import VOID, MaskKind
from weakloc.errors import WeaklocError, unknown, within
from weakloc.plan.jobs import Images

INDEX = "index.safetensors"
SHARD = "shard-{:04}.bin"


class Pack:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._arrays, header = storage.load(folder / INDEX, "pack")
        self.title: str = header["title"]
        self.identity: str = header["identity"]
        self.classes: list[str] = header["classes"]
        self.mask_kind: MaskKind = header["mask_kind"]
        self.far_corner: int = header["far_corner"]

    def __len__(self) -> int:
        return len(self._arrays["sizes"])

    @cached_property
    def ids(self) -> list[str]:
        return storage.decode_names(self._arrays["ids"])

    def split(self, name: str) -> np.ndarray:
        """The rows of a split."""
        if f"split/{name}" not in self._arrays:
            with within(self.title):
                raise unknown("split", name, (key[6:] for key in self._arrays if key.startswith("split/")))
        return self._arrays[f"split/{name}"]

    def size(self, row: int) -> tuple[int, int]:
        """Width and height."""
        width, height = self._arrays["sizes"][row].tolist()
        return width, height

    def labels(self, row: int) -> np.ndarray:
        return self._arrays["labels"][slice(*self._arrays["label_starts"][row : row + 2])]

    def sole_labels(self, rows: np.ndarray) -> np.ndarray:
        """Each image's label, or -1 where it has none or several."""
        starts = self._arrays["label_starts"]
        return np.where(starts[rows + 1] - starts[rows] == 1, self._padded_labels[starts[rows]], -1)

    def presence(self, rows: np.ndarray) -> np.ndarray:
        """rows x classes, true where the image has the label."""
        present = np.zeros((len(rows), len(self.classes)), bool)
        for at, row in enumerate(rows):
            present[at, self.labels(row)] = True
        return present

    def boxes(self, row: int, label: int) -> np.ndarray:
        """m x 4, half-open."""
        span = slice(*self._arrays["box_starts"][row : row + 2])
        return self._arrays["boxes"][span][self._arrays["box_labels"][span] == label]

    def has_boxes(self, rows: np.ndarray) -> np.ndarray:
        return self._arrays["box_starts"][rows + 1] > self._arrays["box_starts"][rows]

    def has_mask(self, rows: np.ndarray) -> np.ndarray:
        return self._arrays["places"][rows, 3] > 0

    def content(self, row: int) -> bytes:
        """The image file, as it was."""
        shard, offset, length, _ = self._arrays["places"][row].tolist()
        return self._read(shard, offset, length)

    def mask(self, row: int) -> np.ndarray:
        """See `MaskKind`."""
        shard, offset, skip, length = self._arrays["places"][row].tolist()
        return images.decode_indices(self._read(shard, offset + skip, length))

    def object_mask(self, row: int, label: int) -> np.ndarray:
        """1 on the class, 255 where ignored, else 0."""
        mask = self.mask(row)
        return mask if self.mask_kind == "object" else np.where(mask == VOID, mask, mask == label + 1)

    @cached_property
    def _padded_labels(self) -> np.ndarray:
        return np.append(self._arrays["labels"], -1).astype(np.int64)

    def _read(self, shard: int, offset: int, length: int) -> bytes:
        path = self.folder / SHARD.format(shard)
        with path.open("rb", buffering=0) as file:
            file.seek(offset)
            content = file.read(length)
        if len(content) != length:
            raise WeaklocError(f"{path} is cut short. Delete {self.folder} to pack it again")
        return content


def open_images(wanted: Images) -> tuple[Pack, np.ndarray]:
    """A pack, and the rows that a job names."""
    pack = Pack(wanted.pack)
    if pack.identity != wanted.identity:
        raise WeaklocError(f"{wanted.pack} now holds other data than this job was planned for. Run the command again")
    rows = pack.split(wanted.split)
    if wanted.limit is not None:
        annotated = pack.has_boxes(rows) | pack.has_mask(rows)
        rows = np.sort(
            np.random.default_rng(0).permutation(rows[annotated] if annotated.any() else rows)[: wanted.limit]
        )
    return pack, rows
