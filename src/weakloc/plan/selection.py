"""How figures and claims name a table's rows: `method` for all its variants, or `method/variant`."""

from itertools import product

from weakloc.errors import unknown
from weakloc.plan.jobs import Comparison, LeftOut, TableRow
from weakloc.plan.table_schema import Claim


def selected(
    rows: list[TableRow], left_out: list[LeftOut], wanted: list[str] | None, split: str | None = None
) -> list[TableRow]:
    if split:
        if not left_out and split not in (splits := {row.images.split for row in rows}):
            raise unknown("split", split, splits)
        return [row for row in selected(rows, left_out, wanted) if row.images.split == split]
    if wanted is None:
        return rows
    named: dict[str, list[TableRow]] = {}
    every: list[TableRow | LeftOut] = [*rows, *left_out]
    for row in every:
        for name in (row.method, f"{row.method}/{row.variant}"):
            named.setdefault(name, []).extend([row] if isinstance(row, TableRow) else [])
    for name in set(wanted) - named.keys():
        raise unknown("row", name, (name for name in named if not name.endswith("/")))
    return [row for name in wanted for row in named[name]]


def compared(claim: Claim, rows: list[TableRow], left_out: list[LeftOut]) -> list[Comparison]:
    """On each dataset, the first two rows that are scored alike; on one backbone, if there are such."""
    pairs = product(*(selected(rows, left_out, [name]) for name in (claim.better, claim.worse)))
    alike = [(a, b) for a, b in pairs if (claim.across or (a.images, a.scoring) == (b.images, b.scoring)) and a != b]
    found: dict[str, Comparison] = {}
    for a, b in sorted(alike, key=lambda pair: pair[0].backbone != pair[1].backbone):
        found.setdefault(a.dataset, Comparison(says=claim.says, metric=claim.metric, better=a.key, worse=b.key))
    return list(found.values())
