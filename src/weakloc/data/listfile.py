"""Annotation lists: text with a row per line, as datasets ship it and as people save it again."""

import csv
import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from weakloc.errors import WeaklocError

Columns = Mapping[str, Callable[[str], Any]]
SEPARATORS = ",;\t| "
DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")  # 1,234 could be either 1.234 or 1234


def number(text: str) -> float:
    value = float(text.replace(",", ".") if "," in text and DECIMAL_COMMA.fullmatch(text) else text)
    if not math.isfinite(value):
        raise ValueError(text)
    return value


def whole(text: str) -> int:
    """Spreadsheets write 5 as 5.0."""
    if not (value := number(text)).is_integer():
        raise ValueError(text)
    return int(value)


def optional(text: str) -> str:
    """Marks a last column that may be empty."""
    return text


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise WeaklocError(f"{path}: not UTF-8 text. Save it as UTF-8") from error
    except OSError as error:
        raise WeaklocError(f"{path}: {error.strerror}") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold anything, with their numbers, and without the empty cells at their ends."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(at, line.strip().rstrip(SEPARATORS)) for at, line in lines if line.strip().strip(SEPARATORS + '"')]


def read_rows(path: Path, columns: Columns) -> list[tuple[Any, ...]]:
    """Typed rows. A title or header above them is passed over; any other line that does not fit is an error."""
    lines = read_lines(path)
    separator = _separator(lines, columns)
    rows: list[tuple[Any, ...]] = []
    for at, line in lines:
        fields = _split(line, separator, len(columns))
        if (row := _parse(fields, columns)) is not None:
            rows.append(row)
        elif rows or any(_parse([field], {"": number}) for field in fields):
            raise WeaklocError(f"{path}, line {at}: expected {', '.join(columns)}, but found '{line[:200]}'")
        elif _is_misordered([field.lower() for field in fields], list(columns)):
            raise WeaklocError(f"{path}, line {at}: the columns must be in the order {', '.join(columns)}")
    if lines and not rows:
        raise WeaklocError(f"{path}: no line holds {', '.join(columns)}. The last is '{lines[-1][1][:200]}'")
    return rows


def read_keyed(path: Path, columns: Columns) -> dict[Any, tuple[Any, ...]]:
    """Rows by their first column, which must not repeat with other values."""
    found: dict[Any, tuple[Any, ...]] = {}
    for key, *values in read_rows(path, columns):
        if found.setdefault(key, tuple(values)) != tuple(values):
            raise WeaklocError(f"{path}: {key} is listed twice, with different values")
    return found


def fits(path: Path, columns: Columns) -> bool:
    """Whether the file's last lines have these columns."""
    lines = read_lines(path)
    return _fitting(lines, columns, _separator(lines, columns)) > 0


def _separator(lines: list[tuple[int, str]], columns: Columns) -> str:
    return max(SEPARATORS, key=lambda separator: _fitting(lines, columns, separator))


def _fitting(lines: list[tuple[int, str]], columns: Columns, separator: str) -> int:
    return sum(_parse(_split(line, separator, len(columns)), columns) is not None for _, line in lines[-20:])


def _is_misordered(header: list[str], names: list[str]) -> bool:
    """Whether a header puts a column that we know by name in another place."""
    return len(header) == len(names) and any(
        found in names and found != name for found, name in zip(header, names, strict=True)
    )


def _split(line: str, separator: str, wanted: int) -> list[str]:
    if wanted > 1 and line.count('"') == 2 and line[0] == line[-1] == '"':
        line = line[1:-1]  # a spreadsheet took the whole line for one cell
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [field.strip() for field in fields]


def _parse(fields: list[str], columns: Columns) -> tuple[Any, ...] | None:
    kinds = list(columns.values())
    if kinds[-1] is optional and len(fields) == len(kinds) - 1:
        fields = [*fields, ""]
    try:
        return tuple(kind(field) for kind, field in zip(kinds, fields, strict=True))
    except ValueError:
        return None
