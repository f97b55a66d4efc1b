"""The report of a scale: claims, tables, figures, and each number's run."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from weakloc.plan import layout
from weakloc.plan.jobs import ReportJob
from weakloc.report.page.render import write_page

CURVE_POINTS = 120


def build(job: ReportJob) -> None:
    def link(path: Path) -> str:
        return Path(os.path.relpath(path, job.output.parent)).as_posix()

    tables = []
    runs: dict[str, Any] = {}
    for section in job.sections:
        if section.summary:
            runs |= json.loads(section.summary.with_name("runs.json").read_bytes())
            tables.append(
                json.loads(section.summary.read_bytes())
                | {
                    "name": section.name,
                    "title": section.title,
                    "folder": link(section.summary.parent),
                    "figures": {stem.name: link(stem) for stem in section.figures},
                    "departures": section.departures,
                    "gallery": section.gallery and link(section.gallery),
                }
            )
    missing = [section for section in job.sections if not section.summary]
    described = [run | {"curve": _curve(run)} for _, run in sorted(runs.items())]
    write_page(job.output, "index.html", job.scale, tables=tables, missing=missing, runs=described)


def _curve(run: dict[str, Any]) -> dict[str, Any] | None:
    """The loss against the epoch, in a square of side 100. A clone may hold a run's scores without the run."""
    path = layout.RESULTS / run["scale"] / "runs" / run["recipe"]["method"] / run["name"] / "curve.json"
    points = np.array([(one["epoch"], one["loss"]) for one in json.loads(path.read_bytes())] if path.exists() else [])
    if len(points) < 2:
        return None
    epochs, losses = np.array([part.mean(0) for part in np.array_split(points, min(len(points), CURVE_POINTS))]).T
    low, high = min(losses.min(), 0), max(losses.max(), 1e-9)
    line = zip(100 * epochs / points[-1, 0], 100 * (high - losses) / (high - low), strict=True)
    return {"line": " ".join(f"{x:.1f},{y:.1f}" for x, y in line), "low": low, "high": high, "epochs": points[-1, 0]}
