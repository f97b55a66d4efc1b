"""A CSV of labels, as people and spreadsheets save it. docs/own-photos.md lists the forms."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from weakloc.data.listfile import number, read_text
from weakloc.data.names import is_image
from weakloc.data.own.collection import Corners, Photo, folded, split_named
from weakloc.data.own.files import Finder
from weakloc.errors import WeaklocError, within

SEPARATORS = ",;\t|"
HEADER_ROWS = 50  # the header is among this many first rows
# Headings in order of preference, in lower case and without spaces or punctuation.
IMAGE = [a + b for a in ("image", "img", "photo", "picture", "file") for b in ("", "path", "file", "name", "id", "s")]
IMAGE += ["path", "id", "name"]
SEVERAL_LABELS = ["labels", "classes", "categories", "tags"]
LABEL = ["label", "labelname", "classname", "class", "categoryname", "category", *SEVERAL_LABELS, "tag", "species"]
SPLIT = ["split", "set", "subset"]
CORNERS = [("x0", "y0", "x1", "y1"), ("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2")]
TICKS = dict.fromkeys(("true", "yes", "y", "x"), True) | dict.fromkeys(("false", "no", "n", ""), False)

Row = tuple[int, list[str]]  # a line's number, and its cells


@dataclass(frozen=True)
class Sheet:
    header: list[str]  # empty if there is none
    rows: list[Row]
    image: int  # the column that names the photo

    def column(self, headings: Sequence[str]) -> int | None:
        return _column(self.header, headings)


def has_label_column(path: Path) -> bool:
    """Whether a file that merely lies among photos says that it holds their labels."""
    try:
        return _sheet(read_text(path)).column(LABEL) is not None
    except WeaklocError:
        return False


def read(path: Path, finder: Finder) -> Iterator[Photo]:
    text = read_text(path)
    with within(path):
        sheet = _sheet(text)
        if text.count('"') % 2 and any("\n" in cell for _, cells in sheet.rows for cell in cells):
            raise WeaklocError("a quotation mark is left open, so that several lines run together")
        labels = _labels(sheet)
    split = sheet.column(SPLIT)
    named = ([at for name in names if (at := sheet.column([name])) is not None] for names in CORNERS)
    corners = next((columns for columns in named if len(columns) == 4), [])
    for (line, cells), names in zip(sheet.rows, labels, strict=True):
        with within(f"{path}, line {line}"):
            if not cells[sheet.image]:
                raise WeaklocError("it names no photo")
            if stray := next(filter(is_image, names), None):
                raise WeaklocError(f"'{stray}' stands where a label should. Put a name that holds a comma in quotes")
            box = _box([cells[at] for at in corners], names)
            part = "" if split is None else split_named(cells[split]) or folded(cells[split])
            yield Photo(finder.find(cells[sheet.image], path.parent), tuple(names), part, box)


def _sheet(text: str) -> Sheet:
    """The reading under which the table is widest."""
    sheets = [sheet for separator in SEPARATORS if (sheet := _table(_rows(text, separator)))]
    if not sheets:
        raise WeaklocError("no column names photos. The first line should be: image,label")
    return max(sheets, key=lambda sheet: (len(sheet.header), len(sheet.rows[0][1])))


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        # The apostrophe is how a spreadsheet, and `locate`, keep text from being a formula.
        rows = [(reader.line_num, [re.sub(r"^'(?=[=+@-])", "", cell.strip()) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise WeaklocError(f"line {reader.line_num}: {error}. Is a quotation mark left open?") from error
    return [(line, cells) for line, cells in rows if any(cells)]


def _table(rows: list[Row]) -> Sheet | None:
    """The rows under the header or, if there is none, from the first that names a photo. A title is passed over."""
    top = [cells for _, cells in rows[:HEADER_ROWS]]
    first = next((at for at, cells in enumerate(top) if any(map(is_image, cells))), None)
    above = [at for at, cells in enumerate(top[:first]) if sum(map(bool, cells)) > 1]
    headed = [at for at in above if _column(top[at], IMAGE) is not None]
    if headed or (first and first - 1 in above):
        start = (headed or above)[-1]
        header, body = top[start], [row for row in rows[start + 1 :] if row[1] != top[start]]
    else:
        header, body = [], [] if first is None else rows[first:]
    while header and not header[-1]:
        header = header[:-1]
    # Photos may be named without their extension. Only the heading then tells which column it is.
    photos = Counter(at for _, cells in body[:HEADER_ROWS] for at, cell in enumerate(cells) if is_image(cell))
    image = photos.most_common(1)[0][0] if photos else _column(header, IMAGE)
    if image is None or not body:
        return None
    width = max(len(header), image + 1)
    return Sheet(header, [(line, cells + [""] * (width - len(cells))) for line, cells in body], image)


def _labels(sheet: Sheet) -> list[list[str]]:
    """Each row's labels: from the label column, from a column of ticks per class, or from all the other cells."""
    if not sheet.header:
        texts = [cells[: sheet.image] + cells[sheet.image + 1 :] for _, cells in sheet.rows]
        if numeric := next((row for row in texts if sum(map(_is_number, row)) > 1), None):
            raise WeaklocError(f"it needs a header, to say what {', '.join(numeric[:6])} mean")
        return _separated(texts, plural=False)

    width, column = len(sheet.header), sheet.column(LABEL)
    taken = (sheet.image, sheet.column(SPLIT), sheet.column(["id"]))
    others = [at for at, name in enumerate(sheet.header) if name and at not in taken]
    stray = [
        (line, at, cells[at])
        for line, cells in sheet.rows
        for at in others
        if column is None and _tick(cells[at]) is None
    ]
    ticks = bool(others) and not stray
    if column is None and len(others) == 1 and not ticks:
        column = others[0]
    if column == width - 1:  # further labels may run on into cells of their own
        return _separated([cells[column:] for _, cells in sheet.rows], folded(sheet.header[column]) in SEVERAL_LABELS)
    if long := next((line for line, cells in sheet.rows if any(cells[width:])), None):
        raise WeaklocError(f"line {long} has more cells than the header. Put text that holds a separator in quotes")
    if column is not None:
        return _separated([[cells[column]] for _, cells in sheet.rows], folded(sheet.header[column]) in SEVERAL_LABELS)
    if not ticks and (
        numbered := [at for at in others if _column([sheet.header[at].rstrip("0123456789")], LABEL) is not None]
    ):
        return _separated([[cells[at] for at in numbered] for _, cells in sheet.rows], plural=False)
    if ticks:
        return [[sheet.header[at] for at in others if _tick(cells[at])] for _, cells in sheet.rows]
    found = "".join(f", but line {line} has '{cell}' under {sheet.header[at]}" for line, at, cell in stray[:1])
    raise WeaklocError(
        f"which of the columns {', '.join(filter(None, sheet.header))} holds the labels? Name it `label`. "
        f"If there is a column per class, each holds only 1 and 0{found}"
    )


def _tick(text: str) -> bool | None:
    return {0.0: False, 1.0: True}.get(number(text)) if _is_number(text) else TICKS.get(folded(text))


def _separated(texts: list[list[str]], plural: bool) -> list[list[str]]:
    """`;` and `|` separate a cell's labels. Commas and spaces occur in names too, so they need evidence."""
    cells = {folded(text) for row in texts for text in row} - {""}
    if any(re.search("[;|]", cell) for cell in cells):
        return _cut(texts, "[;|]")
    if any("," in cell and (plural or cells & set(map(str.strip, cell.split(",")))) for cell in cells):
        return _cut(texts, ",")
    spaced = plural and any(" " in cell and cells.issuperset(cell.split()) for cell in cells)
    return _cut(texts, " " if spaced else ";")


def _cut(texts: list[list[str]], separator: str) -> list[list[str]]:
    return [[part.strip() for text in row for part in re.split(separator, text) if part.strip()] for row in texts]


def _box(cells: list[str], labels: list[str]) -> tuple[tuple[str, Corners], ...]:
    if not any(cells):
        return ()
    if len(labels) != 1 or not all(map(_is_number, cells)):
        raise WeaklocError(f"a box has one label and four numbers, not {labels} and {cells}")
    x0, y0, x1, y1 = map(number, cells)
    return ((labels[0], (x0, y0, x1, y1)),)


def _column(header: list[str], headings: Sequence[str]) -> int | None:
    keys = [re.sub(r"[\W_]", "", folded(cell)) for cell in header]
    return next((keys.index(heading) for heading in headings if heading in keys), None)


def _is_number(text: str) -> bool:
    try:
        number(text)
    except ValueError:
        return False
    return True
