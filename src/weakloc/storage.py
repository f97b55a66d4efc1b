"""The container of all stored results: safetensors arrays, plus one JSON header with a format version."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialize

from weakloc.atomic import write_bytes
from weakloc.errors import WeaklocError

Format = Literal["pack", "weights", "checkpoint", "training state", "maps", "cues", "masks", "scores"]
Header = dict[str, Any]
Arrays = dict[str, np.ndarray]

# Raise a version only together with a migration in `_opened`: stored files must open in every later release.
VERSIONS: dict[Format, int] = {
    "pack": 1,
    "weights": 1,
    "checkpoint": 1,
    "training state": 1,
    "maps": 1,
    "cues": 1,
    "masks": 1,
    "scores": 1,
}


def save(path: Path, kind: Format, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> None:
    text = json.dumps({"format": kind, "version": VERSIONS[kind], **header})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    write_bytes(path, serialize(contiguous, metadata={"weakloc": text}))


def load(path: Path, kind: Format) -> tuple[Arrays, Header]:
    with _opened(path, kind) as (file, header):
        return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118


def load_header(path: Path, kind: Format) -> Header:
    with _opened(path, kind) as (_, header):
        return header


def encode_names(names: list[str]) -> np.ndarray:
    """Names as an array, since the header is limited to 100 MB and is parsed at every opening."""
    return np.frombuffer(json.dumps(names).encode(), np.uint8)


def decode_names(array: np.ndarray) -> list[str]:
    return json.loads(array.tobytes())


@contextmanager
def _opened(path: Path, kind: Format) -> Iterator[tuple[Any, Header]]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("weakloc", "{}"))
            if header.pop("format", None) != kind:
                raise WeaklocError(f"{path}: not a weakloc {kind} file")
            if (version := header.pop("version")) > VERSIONS[kind]:
                raise WeaklocError(f"{path}: {kind} format {version} is from a newer weakloc. Upgrade to read it")
            yield file, header
    except (SafetensorError, OSError) as error:
        raise WeaklocError(f"{path}: cannot read this {kind} file: {error}") from error
