"""Where a method departs from its paper. Its page of the manual holds the one list, which the report repeats."""

import re

from weakloc import shipped
from weakloc.errors import unknown

PAGES = shipped.ROOT / "docs" / "methods"


def departures(page: str) -> list[tuple[str, str]]:
    """Each one and its reason, from the page's tables that end in a column `Reason`, as plain text."""
    if not (path := PAGES / f"{page}.md").is_file():
        raise unknown("page in `described_in`", page, (one.stem for one in PAGES.glob("*.md")))
    text = re.sub(r"\[([^]]*)]\([^)]*\)", r"\1", path.read_text("utf-8")).replace("`", "")
    tables = re.findall(r"^\| .* \| Reason \|\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return re.findall(r"^\| (.*) \| (.*) \|$", "".join(tables), re.MULTILINE)
