"""MATLAB files, in which several datasets keep their annotations."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from weakloc.errors import WeaklocError


@contextmanager
def variable(path: Path, name: str) -> Iterator[Any]:
    """Structs come as dictionaries. A field that the block misses is reported with the file's name."""
    from scipy.io import loadmat, matlab

    try:
        with path.open("rb") as file:
            yield loadmat(file, variable_names=[name], simplify_cells=True)[name]
    except KeyError as error:
        raise WeaklocError(f"{path}: it has no {error}") from error
    except (matlab.MatReadError, zlib.error, OSError, ValueError, TypeError, IndexError, NotImplementedError) as error:
        raise WeaklocError(
            f"{path}: cannot read this MATLAB file: {getattr(error, 'strerror', None) or error}"
        ) from error
