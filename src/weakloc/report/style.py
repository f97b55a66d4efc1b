"""The look of all figures. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

from typing import Any

from cycler import cycler

from weakloc.plan.jobs import TableRow

COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
TRUE_BOX, PREDICTED_BOX = "#FFFFFF", "#56B4E9"
HEAT = "inferno"

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":", "-."]) * cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a class name is a $
}


def row_name(row: TableRow, separator: str = ", ") -> str:
    return separator.join(filter(None, [row.method, row.variant, row.backbone.partition(".")[0]]))


def by_dataset(rows: list[TableRow]) -> dict[str, list[TableRow]]:
    """Each dataset's rows. Of a run that is scored in several ways, the first."""
    groups: dict[str, dict[str, TableRow]] = {}
    for row in rows:
        groups.setdefault(row.data, {}).setdefault(row_name(row), row)
    return {data: list(group.values()) for data, group in groups.items()}
