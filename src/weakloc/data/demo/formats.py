"""The file formats that generated datasets are written in."""

import io
import tarfile
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.io import savemat

Files = Iterable[tuple[str, bytes]]


def lines(items: Iterable[object]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()


def archive(name: str, files: Files) -> tuple[str, bytes]:
    """A zip, a tar or a compressed tar, as its name says."""
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as zipped:
            for path, content in files:
                zipped.writestr(zipfile.ZipInfo(path), content)
    else:
        with tarfile.open(fileobj=buffer, mode="w" if name.endswith(".tar") else "w:gz") as tar:
            for path, content in files:
                member = tarfile.TarInfo(path)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return name, buffer.getvalue()


def mat(**variables: Any) -> bytes:
    buffer = io.BytesIO()
    savemat(buffer, variables, do_compression=True)
    return buffer.getvalue()


def structs(rows: list[dict[str, Any]]) -> np.ndarray:
    """A MATLAB struct array."""
    return np.array([tuple(row.values()) for row in rows], [(key, object) for key in rows[0]])


def element(tag: str, *children: object, **fields: object) -> str:
    inner = [f"<{name}>{value}</{name}>" for name, value in fields.items()]
    return f"<{tag}>{''.join([*inner, *map(str, children)])}</{tag}>"


def bndbox(box: tuple[int, int, int, int], origin: int) -> str:
    """A half-open box as inclusive corners that count from `origin`."""
    x0, y0, x1, y1 = (value + origin for value in box)
    return element("bndbox", xmin=x0, ymin=y0, xmax=x1 - 1, ymax=y1 - 1)


def annotation(filename: str, image: np.ndarray, objects: Iterable[str]) -> bytes:
    size = element("size", width=image.shape[1], height=image.shape[0], depth=3)
    return element("annotation", size, *objects, filename=filename).encode()
