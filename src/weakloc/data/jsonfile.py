"""JSON files of a known shape."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from weakloc.data.listfile import read_text
from weakloc.errors import WeaklocError

Shape = TypeVar("Shape", bound=BaseModel)


def read_json(path: Path, shape: type[Shape], what: str) -> Shape:
    try:
        return shape.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        place = ".".join(map(str, problem["loc"][:3]))
        raise WeaklocError(f"{path}: not {what}: {place}{': ' if place else ''}{problem['msg']}") from error


def sole_file(folder: Path, pattern: str) -> Path:
    """In the folder, or in one below it."""
    found = sorted([*folder.glob(pattern), *folder.glob(f"*/{pattern}")])
    if len(found) != 1:
        raise WeaklocError(f"{folder}: expected one file {pattern}, but found {', '.join(map(str, found)) or 'none'}")
    return found[0]
