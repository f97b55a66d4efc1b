"""Lines of numbers, read as strictly as the devkits' MATLAB code reads them."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

from weakloc.export.check.report import Report

LONGEST_LINE = 2**20
NOT_A_SPACE = re.compile(r"""[,;|"']""")


def read_rows(file: IO[bytes], name: str, report: Report) -> Iterator[tuple[str, list[str] | None]]:
    """Each line's place, and its fields, or None if it has been reported. A file that is no such text ends early."""
    text = io.TextIOWrapper(file, "utf-8", errors="replace")
    for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE), ""), 1):
        if "\0" in line or len(line) == LONGEST_LINE:
            report.problem("A results file must be lines of plain text. Save it as ASCII, not UTF-16 or binary", name)
            yield name, None
            return
        if line.startswith("\ufeff"):
            report.problem("A byte order mark would be read as part of the first field. Save it without one", name)
            line = line[1:]
        place = f"{name}, line {number}: {line.strip()}"
        if not line.isascii():
            report.problem("Results are plain ASCII, and these lines hold other characters", place)
        elif NOT_A_SPACE.search(line):
            report.problem("Fields are separated by spaces, without quotes, and decimals have a point", place)
        else:
            yield place, line.split()
            continue
        yield place, None


def numbers(fields: Sequence[str], place: str, report: Report) -> list[float] | None:
    try:
        values = [float(field) for field in fields]
    except ValueError:
        report.problem("Numbers are expected here. A file has no header, title or comment", place)
        return None
    if not all(map(math.isfinite, values)):
        report.problem("Numbers must be finite, not NaN or infinity", place)
        return None
    return values


def check_box(box: Sequence[float], origin: int, size: tuple[int, int] | None, place: str, report: Report) -> None:
    """Both ends are inside the box, and the first pixel is number `origin`. No box makes a server refuse a file."""
    left, top, right, bottom = box
    if right < left or bottom < top:
        report.warn("These boxes end before they start. Give left, top, right and bottom, not width and height", place)
    elif 0 < max(right, bottom) <= 1 and min(right, bottom) % 1:
        report.warn("Boxes are in pixels of the original image, not in fractions of it", place)
    elif min(left, top) < origin:
        report.warn(f"These boxes start before the first pixel, which is number {origin}", place)
    elif size and (right - origin >= size[0] or bottom - origin >= size[1]):
        where = f"{place} (the image is {size[0]} x {size[1]})"
        report.warn("These boxes leave their image. Give pixels of the original, with the last one included", where)
