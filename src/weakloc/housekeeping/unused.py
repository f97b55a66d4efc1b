"""Stored results that no table or figure of today's configuration uses."""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from weakloc.errors import WeaklocError
from weakloc.housekeeping.stored import named, pointer
from weakloc.plan import layout
from weakloc.plan.targets import Plan

ABANDONED_SECONDS = 24 * 3600


def unused() -> list[Path]:
    """Every seed of a current recipe counts as used, since seeds can be given for one command."""
    found = [*named(), *sorted(layout.UNFINISHED.glob("*.safetensors"))]
    seeds = {int(seed) for path in found for seed in re.findall(r"-s(\d+)-[0-9a-f]{12}", path.name)}
    plan = Plan({"seeds": sorted({0, *seeds})})
    used = set()
    spared = []  # without its data a run's name cannot be worked out, so that scale gives up nothing on the dataset
    for planner in plan.planners.values():
        for table in planner.tables:
            planner.table(table)
            for row in planner.left_out(table):
                name = plan.config.dataset(row.dataset, planner.scale).shares or row.dataset
                spared += [(folder, f"-{name}-") for folder in (planner.results, layout.UNFINISHED)]
        for job in planner.jobs.values():
            used |= {job.output, job.output.parent, getattr(job, "unfinished", None)}
    used |= {path for folder, name in set(spared) for path in found if folder in path.parents and name in path.name}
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


def _abandoned() -> Iterator[Path]:
    """What a killed process was writing."""
    return (path for path in layout.RESULTS.rglob(".*.tmp") if time.time() - path.stat().st_mtime > ABANDONED_SECONDS)
