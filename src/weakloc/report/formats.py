"""A table as CSV (a line per number), and as Markdown and LaTeX (a line per run, a column per metric)."""

import csv
import io
from dataclasses import astuple, dataclass, fields

from weakloc.metrics.names import ERROR, HEADINGS, PER_CLASS
from weakloc.plan.jobs import TableJob
from weakloc.report import escape
from weakloc.report.number import ON_SCORED_SPLIT, Number

SCALE_NOTES = {
    "demo": "Demo scale: generated data. Not comparable with published numbers.",
    "small": "Small scale: subsets and short training. Not comparable with published numbers.",
    "paper": "Paper scale: the full datasets.",
}
LABELS = {
    "method": "Method",
    "variant": "Variant",
    "backbone": "Backbone",
    "pretraining": "Pretraining",
    "data": "Data",
    "split": "Split",
    "protocol": "Protocol",
    "supervision": "Supervision",
    "n": "n",
}


@dataclass(frozen=True)
class Grid:
    cells: list[list[str]]  # the headings, then a line for each row
    labels: int  # how many columns come before the numbers
    notes: list[str]
    runs: list[list[str]]  # the names behind each line


def as_csv(numbers: list[Number]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(field.name for field in fields(Number))
    for number in numbers:
        writer.writerow(
            escape.spreadsheet(value) if isinstance(value, str) else round(value, 4) if value else value
            for value in astuple(number)
        )
    return text.getvalue()


def as_markdown(job: TableJob, numbers: list[Number]) -> str:
    grid, labels, notes, _ = astuple(arranged(job, numbers))
    lines = [f"| {' | '.join(map(escape.markdown, cells))} |" for cells in grid]
    lines.insert(1, "|" + " --- |" * labels + " ---: |" * (len(grid[0]) - labels))
    return "\n".join(
        [f"# {escape.markdown(job.title)}", "", *lines, "", *(f"- {escape.markdown(n)}" for n in notes), ""]
    )


def as_latex(job: TableJob, numbers: list[Number]) -> str:
    grid, labels, notes, _ = astuple(arranged(job, numbers))
    head, *body = (" & ".join(map(escape.latex, cells)) + r" \\" for cells in grid)
    columns = "l" * labels + "r" * (len(grid[0]) - labels)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs, graphicx}",
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{escape.latex(' '.join([job.title.rstrip('.') + '.', *notes]))}}}",
            rf"\label{{tab:{job.scale}-{job.name.replace('_', '-')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
            "",
        ]
    )


def heading(metric: str) -> str:
    if PER_CLASS in metric:
        return metric.partition(PER_CLASS)[2]
    return HEADINGS[metric.removesuffix(ERROR)] + (" error" if metric.endswith(ERROR) else "")


def arranged(job: TableJob, numbers: list[Number]) -> Grid:
    lines: dict[tuple[str, ...], dict[str, Number]] = {}
    key: tuple[str, ...] = ()
    for number in reversed(numbers):  # a class has its own n, and joins the line of the mean that follows it
        if PER_CLASS not in number.metric:
            key = tuple(str(getattr(number, label) or "") for label in LABELS)
        lines.setdefault(key, {})[number.metric] = number
    lines = dict(reversed(lines.items()))
    # A label that all lines share is said once, in the notes.
    values = {label: {key[at] for key in lines} for at, label in enumerate(LABELS)}
    shown = [at for at, label in enumerate(LABELS) if len(values[label]) > 1 or label == "method"]
    shared = [
        f"{LABELS[label]}: {min(found)}"
        for label, found in values.items()
        if len(found) == 1 and min(found) and label != "method"
    ]

    present = dict.fromkeys(number.metric for number in numbers)
    metrics = sorted(present, key=lambda metric: job.metrics.index(metric.partition(PER_CLASS)[0]))
    thresholds = {key: _operating_threshold(line) for key, line in lines.items()}
    grid = [[list(LABELS.values())[at] for at in shown] + [heading(metric) for metric in metrics]]
    grid += [[key[at] for at in shown] + [_cell(line.get(metric)) for metric in metrics] for key, line in lines.items()]
    if any(thresholds.values()):
        for cells, threshold in zip(grid, ["Threshold", *thresholds.values()], strict=True):
            cells.append(threshold or "-")
    missing = [f"What needs {title} is left out: that data must be supplied by hand." for title in job.missing]
    notes = [SCALE_NOTES[job.scale], *missing, "; ".join(shared) + "." * bool(shared), *_notes(numbers), job.note]
    if job.archives:
        notes.append(f"Files for the server are in {job.archives[0].parent.as_posix()}.")
    if any(cell.value is None for cell in job.hidden):
        notes.append("Enter a server's score under server_scores in config/config.yaml.")
    runs = [next(iter(line.values())).run.split() for line in lines.values()]
    return Grid(grid, len(shown), list(filter(None, notes)), runs)


def _operating_threshold(line: dict[str, Number]) -> str:
    used = [n.threshold for n in line.values() if n.threshold is not None and n.threshold_from != ON_SCORED_SPLIT]
    return f"{used[0]:.3f}" if used else ""


def _cell(number: Number | None) -> str:
    if number is None:
        return "-"
    if number.origin == "quoted":
        return f"{number.value:g} (quoted)"
    if number.value is None:
        return f"upload *-{number.archive.rpartition('-')[2]}"
    if PER_CLASS in number.metric:
        return f"{number.value:.1f}"  # its interval is in the CSV
    spread = "" if number.spread is None else f" ± {number.spread:.1f}"
    published = (
        "" if number.published is None else f", published {number.published:g} ({number.value - number.published:+.1f})"
    )
    basis = "server" if number.archive else f"{number.low:.1f} to {number.high:.1f}"
    return f"{number.value:.1f}{spread} ({basis}){published}"


def _notes(numbers: list[Number]) -> list[str]:
    notes = ["Percent, with the 95% bootstrap interval over images."]
    if seeds := {number.seeds for number in numbers if number.spread is not None}:
        notes.append(f"± is the standard deviation over {' or '.join(map(str, seeds))} seeds.")
    origins: dict[str, dict[str, None]] = {}
    for number in (number for number in numbers if number.threshold_from and PER_CLASS not in number.metric):
        origins.setdefault(number.threshold_from, {})[heading(number.metric)] = None
    for origin, headings in origins.items():
        how = origin if origin in ("fixed", ON_SCORED_SPLIT) else f"chosen on {origin}"
        notes.append(f"Threshold of {', '.join(headings)}: {how}.")
    faulty = {
        f"{' '.join(filter(None, [n.method, n.variant, n.backbone]))} on {n.data} gave {n.constant_maps} constant "
        f"and {n.non_finite_maps} non-finite maps, scored as empty.": None
        for n in numbers
        if n.constant_maps or n.non_finite_maps
    }
    return [*notes, *faulty]
