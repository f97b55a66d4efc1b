"""The plan as a workflow engine sees it: named targets, and for each file the job that makes it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from weakloc.errors import Unavailable, WeaklocError, unknown
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.fields import SCALES
from weakloc.plan.job import Job
from weakloc.plan.planner import Planner


class Plan:
    def __init__(self, overrides: Mapping[str, Any] | None = None) -> None:
        self.config = Config(layout.CONFIG, overrides)
        self.config.check()
        self.planners = {scale: Planner(self.config, scale) for scale in SCALES}
        self.targets: dict[str, Callable[[], list[Job]]] = {}
        self._groups: dict[str, tuple[Planner, list[str]]] = {}
        for scale, planner in self.planners.items():
            tables = list(planner.tables)
            headline = [name for name in tables if planner.tables[name].headline or scale != "demo"]
            for target, jobs, names in (
                (scale, _tables, headline),
                ("all" if scale == "paper" else f"{scale}_all", _everything, tables),
                (f"{scale}_figures", _figures, tables),
            ):
                self._name(target, partial(jobs, planner, names), planner if jobs is not _figures else None)
                self._groups[target] = planner, names
            for name in tables:
                self._name(f"{scale}_{name}", partial(_whole_table, planner, name), planner)
            self._name(f"{scale}_report", list, planner)
            for name in self.config.datasets.files:
                self._name(f"{scale}_data_{name}", partial(_pack, planner, name))
            figures = [name for table in planner.tables.values() for name in table.figures]
            if twice := {name for name in figures if figures.count(name) > 1}:
                raise WeaklocError(f"two tables have a figure named {', '.join(twice)}")

    def outputs(self, target: str) -> list[str]:
        if target not in self.targets:
            raise unknown("target", target, self.targets)
        return [str(_vouched(job).output) for job in self.targets[target]()]

    def left_out(self, target: str) -> str:
        """What a target of several tables goes without, and how to supply it. Empty if it is whole."""
        return _advice(*self._groups[target]) if target in self._groups else ""

    def pending(self, *targets: str) -> list[Job]:
        """The jobs that the targets still need, each after those that it needs."""
        found: dict[str, Job] = {}

        def collect(output: str) -> None:
            if output not in found and not Path(output).exists():
                for path in self.inputs(output):
                    collect(path)
                found[output] = self.job(output)

        for target in targets:
            for output in self.outputs(target):
                collect(output)
        return list(found.values())

    def job(self, output: str) -> Job:
        path = Path(output)
        if job := self._planned(path):
            return job
        # A cluster job starts a new process, which knows only the file that it is to make.
        for scale, planner in self.planners.items():
            if scale in path.parts or not set(SCALES) & set(path.parts):
                _tables(planner, planner.tables)
                if job := self._planned(path):
                    return job
        raise WeaklocError(
            f"{output} is not part of the plan. If its job was queued, then the configuration, the method's code "
            "or the data changed meanwhile: run the same command again"
        )

    def inputs(self, output: str) -> list[str]:
        """A finished job is cut loose from inputs that are gone, or remaking one would remake it too."""
        job = self.job(output)
        paths = [_vouched(self.job(str(path))).output for path in job.inputs]
        return [str(path) for path in paths if path.exists() or not job.output.exists()]

    def _name(self, target: str, jobs: Callable[[], list[Job]], reported_by: Planner | None = None) -> None:
        @cache  # what the report shows must not change while the target is being built
        def planned() -> list[Job]:
            found = jobs()
            return [*found, reported_by.report(found)] if reported_by else found

        if self.targets.setdefault(target, planned) is not planned:
            raise WeaklocError(f"the target {target} would have two meanings. Rename the table")

    def _planned(self, path: Path) -> Job | None:
        return next((planner.jobs[path] for planner in self.planners.values() if path in planner.jobs), None)


def _vouched(job: Job) -> Job:
    """Withdraw a stamp whose products have been deleted, so that they are made again."""
    if job.output.exists() and not all(path.exists() for path in job.products()):
        job.output.unlink()
    return job


def _tables(planner: Planner, names: Iterable[str]) -> list[Job]:
    return [*(planner.table(name) for name in names if planner.rows(name)), *_figures(planner, names)]


def _everything(planner: Planner, names: Iterable[str]) -> list[Job]:
    """With every generated dataset, so that the demo runs each reader."""
    config = planner.config
    generated = [name for name in config.datasets.files if config.dataset(name, planner.scale).generate is not None]
    return [*_tables(planner, names), *map(planner.pack, generated)]


def _whole_table(planner: Planner, name: str) -> list[Job]:
    if advice := _advice(planner, [name]):
        raise Unavailable(f"{advice}\n`snakemake all` builds every row whose data can be had")
    return _tables(planner, [name])


def _advice(planner: Planner, names: Iterable[str]) -> str:
    needed_by: dict[str, dict[str, None]] = {}
    for name in names:
        for row in planner.left_out(name):
            needed_by.setdefault(row.advice, {})[name] = None
    return "\n".join(f"Needed by {', '.join(tables)}: {advice}" for advice, tables in needed_by.items())


def _figures(planner: Planner, names: Iterable[str]) -> list[Job]:
    return [job for name in names for job in (*planner.figures(name), *planner.galleries(name))]


def _pack(planner: Planner, name: str) -> list[Job]:
    return [planner.pack(name)]
