"""Stored results that no table or figure of today's configuration uses."""

import logging
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from weakloc.errors import WeaklocError
from weakloc.housekeeping.stored import named, pointer
from weakloc.plan import layout
from weakloc.plan.planner import Planner
from weakloc.plan.targets import Plan

log = logging.getLogger(__name__)
ABANDONED_SECONDS = 24 * 3600


def unused() -> list[Path]:
    """Every seed of a current recipe counts as used, since seeds can be given for one command."""
    found = [*named(), *sorted(layout.UNFINISHED.glob("*.safetensors"))]
    seeds = {int(seed) for path in found for seed in re.findall(r"-s(\d+)-[0-9a-f]{12}", path.name)}
    plan = Plan({"seeds": sorted({0, *seeds})})
    used: set[Path | None] = set()
    for planner in plan.planners.values():
        spared = _unknowable(planner)
        ours = (path for path in found if {planner.results, layout.UNFINISHED} & set(path.parents))
        used |= {path for path in ours if any(part in path.name for part in spared)}
        for job in planner.jobs.values():
            used |= {job.output, job.output.parent, getattr(job, "unfinished", None)}
    return [path for path in found if path not in used] + [*_abandoned()]


def size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.parent == layout.UNFINISHED:
        try:
            with FileLock(path.with_suffix(".lock"), timeout=0):
                path.unlink()
        except Timeout as error:
            raise WeaklocError(f"{path} belongs to a training that is still running. Stop it first") from error
    else:
        path.unlink()
    pointer(path).unlink(missing_ok=True)


def _unknowable(planner: Planner) -> set[str]:
    """Plans every table. Without its data a run's name cannot be worked out, so names with these parts are spared."""
    try:
        for table in planner.tables:
            planner.table(table)
    except WeaklocError as error:  # such as the paper scale's refusal of a subset
        log.warning("Keeping everything at the %s scale, which cannot be planned. %s", planner.scale, error)
        return {""}
    datasets = {row.dataset for table in planner.tables for row in planner.left_out(table)}
    return {f"-{planner.config.dataset(name, planner.scale).shares or name}-" for name in datasets}


def _abandoned() -> Iterator[Path]:
    """What a killed process was writing."""
    return (path for path in layout.RESULTS.rglob(".*.tmp") if time.time() - path.stat().st_mtime > ABANDONED_SECONDS)
