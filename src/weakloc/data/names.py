"""Lists of names, and the image files in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from weakloc.data.images import SUFFIXES
from weakloc.data.listfile import read_lines
from weakloc.errors import WeaklocError
from weakloc.plan.contents import entries


def read_names(path: Path) -> list[str]:
    """One name a line. It may hold spaces and commas."""
    return [line.rstrip(",;\t").strip('"') for _, line in read_lines(path)]


def read_phrases(path: Path) -> dict[str, str]:
    """Lines of one word and then a phrase, such as `4 left eye`."""
    found = {}
    for at, line in read_lines(path):
        if not (match := re.fullmatch(r'"?([^\s,;|"]+)"?[\s,;|]+"?(.+?)"?[,;]*', line)):
            raise WeaklocError(f"{path}, line {at}: expected an id and a name, but found '{line[:200]}'")
        found[match[1]] = match[2]
    return found


def is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES  # noqa: PTH122 (a Path costs ten times as much)


def images_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[str]:
    """The paths of image files at any depth, relative to `folder` and in a fixed order."""
    if (real := folder.resolve()) in above:  # a link back to an ancestor
        return
    files, folders = entries(folder)
    yield from filter(is_image, files)
    for name in folders:
        yield from (f"{name}/{path}" for path in images_under(folder / name, (*above, real)))
