"""Finds people's files: those in a folder, and the photo that a label file means."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from weakloc.data.names import is_image
from weakloc.data.own.collection import folded
from weakloc.errors import WeaklocError
from weakloc.plan.contents import entries

# Left in each folder that `locate` makes, so that its overlays and boxes are never taken for photos and labels.
OUTPUT_MARK = ".weakloc-output"


def absolute(path: str | os.PathLike[str]) -> Path:
    """Links are kept, since a link's own name and folder may be its label."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In a fixed order, and without what file managers or `locate` left."""
    if (real := folder.resolve()) in above:  # a link back to an ancestor
        return
    files, folders = entries(folder)
    yield from map(folder.joinpath, files)
    for below in map(folder.joinpath, folders):
        if not (below / OUTPUT_MARK).exists():
            yield from files_under(below, (*above, real))


def photos_under(folder: Path) -> list[Path]:
    return [path for path in files_under(folder) if is_image(path.name)]


class Finder:
    """Label files name photos loosely: from another folder, in another case, with backslashes, with no extension."""

    def __init__(self, among: Path | Sequence[Path], chosen: bool = False) -> None:
        """`among` is a folder or a list of photos. If the user has `chosen` them, they come before any others."""
        self._among, self._chosen = among, chosen

    def find(self, name: str, *near: Path) -> Path:
        """The name's path from one of the folders `near`, or else the one photo whose path ends in it."""
        name = name.replace("\\", "/")
        direct = [absolute(folder / name) for folder in near]
        existing = next(filter(os.path.isfile, direct), None)
        if existing and not self._chosen:
            return existing
        parts = [part for part in PurePosixPath(folded(name)).parts if part not in ("/", "..")]
        ending = "/" + "/".join(parts)
        matches = [
            path
            for path in self._by_name.get(parts[-1] if parts else "", [])
            if folded(path.as_posix()).endswith((ending, ending + path.suffix.lower()))
        ]
        if existing and (existing in matches or not matches):
            return existing
        matches = next(filter(None, ([m for m in matches if m.parent == path.parent] for path in direct)), matches)
        if len(matches) > 1:
            raise WeaklocError(f"'{name}' could be {matches[0]} or {matches[1]}. Give more of its path")
        return matches[0] if matches else direct[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in photos_under(self._among) if isinstance(self._among, Path) else self._among:
            for key in {folded(path.name), folded(path.stem)}:
                found.setdefault(key, []).append(path)
        return found
