"""Reads a packed dataset. Images are addressed by row, from any number of threads or processes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from weakloc import storage
from weakloc.data import images
from weakloc.data.records import VOID, Box, MaskKind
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
        self.notes: dict[str, Any] = header.get("notes", {})

    def __len__(self) -> int:
        return len(self._arrays["sizes"])

    @cached_property
    def ids(self) -> list[str]:
        return storage.decode_names(self._arrays["ids"])

    @property
    def splits(self) -> list[str]:
        return sorted(key.removeprefix("split/") for key in self._arrays if key.startswith("split/"))

    def split(self, name: str) -> np.ndarray:
        """The rows of a split."""
        if f"split/{name}" not in self._arrays:
            with within(self.title):
                raise unknown("split", name, self.splits)
        return self._arrays[f"split/{name}"]

    def label_of(self, name: str, kind: str = "class") -> int:
        """`kind` says, in the error, where the name was given."""
        if name not in self.classes:
            raise unknown(kind, name, self.classes)
        return self.classes.index(name)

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
        return self._marked(rows, self.labels)

    def unsure(self, row: int) -> np.ndarray:
        """The classes that count as neither present nor absent when classification is scored."""
        return self._arrays["unsure"][slice(*self._arrays["unsure_starts"][row : row + 2])]

    def uncertainty(self, rows: np.ndarray) -> np.ndarray:
        """Like `presence`, for `unsure`."""
        return self._marked(rows, self.unsure)

    def keypoints(self, row: int) -> dict[str, tuple[float, float]]:
        """The visible ones, by name."""
        points = self._arrays["keypoints"][slice(*self._arrays["keypoint_starts"][row : row + 2])]
        return {self.notes["keypoints"][int(which)]: (x, y) for which, x, y in points.tolist()}

    def objects(self, row: int) -> list[Box]:
        """The boxes of every class, with their flags."""
        span = slice(*self._arrays["box_starts"][row : row + 2])
        columns = (self._arrays[name][span].tolist() for name in ("box_labels", "boxes", "box_flags"))
        return [Box(label, tuple(corners), *flags) for label, corners, flags in zip(*columns, strict=True)]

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
        """Of the image's size. See `MaskKind`."""
        return images.resize_indices(self._stored_mask(row), self.size(row))

    def object_mask(self, row: int, label: int) -> np.ndarray:
        """1 on the class, 255 where ignored, else 0. It keeps the resolution that the dataset gives it."""
        mask = self._stored_mask(row)
        return mask if self.mask_kind == "object" else np.where(mask == VOID, mask, mask == label + 1)

    def box_mask(self, row: int, label: int) -> np.ndarray:
        """Of the image's size: true inside the class's boxes."""
        inside = np.zeros(self.size(row)[::-1], bool)
        for x0, y0, x1, y1 in self.boxes(row, label).round().astype(int):
            inside[y0:y1, x0:x1] = True
        return inside

    def _marked(self, rows: np.ndarray, classes_of: Callable[[int], np.ndarray]) -> np.ndarray:
        marked = np.zeros((len(rows), len(self.classes)), bool)
        for at, row in enumerate(rows):
            marked[at, classes_of(row)] = True
        return marked

    def _stored_mask(self, row: int) -> np.ndarray:
        shard, offset, skip, length = self._arrays["places"][row].tolist()
        return images.decode_indices(self._read(shard, offset + skip, length))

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
