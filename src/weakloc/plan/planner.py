"""From configuration to the jobs of one scale. Nothing is planned until a target asks for it."""

import re
from pathlib import Path
from typing import Any, TypeVar

from weakloc.errors import WeaklocError, unknown, within
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.contents import checksum
from weakloc.plan.data_jobs import PackJob
from weakloc.plan.datasets import plan_pack
from weakloc.plan.fields import Scale
from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.job import Job
from weakloc.plan.jobs import FigureJob, Images, MapsJob, ScoreJob, TableJob, TableRow, TrainJob, WeightsJob
from weakloc.plan.plugins import FIGURES, METHODS, package_code
from weakloc.plan.schema import Recipe, Row, Scoring, Table

AnyJob = TypeVar("AnyJob", bound=Job)
MOST_NESTED_RUNS = 16


class Planner:
    def __init__(self, config: Config, scale: Scale) -> None:
        self.config, self.scale = config, scale
        self.results = layout.RESULTS / scale
        self.tables = config.tables_at(scale)
        self.jobs: dict[Path, Job] = {}
        self._packs: dict[str, PackJob] = {}
        self._rows: dict[str, list[TableRow]] = {}

    def pack(self, name: str) -> PackJob:
        if name not in self._packs:
            self._packs[name], suppliers = plan_pack(name, self.config.dataset(name, self.scale), self.scale)
            for job in (*suppliers, self._packs[name]):
                self._add(job)
        return self._packs[name]

    def images(self, dataset: str, role: str) -> Images:
        """The images in the role `train`, `test` or `held_out`."""
        pack = self.pack(dataset)
        splits = pack.dataset.splits
        split = getattr(splits, role)
        limit = None if split else splits.held_out_images
        return Images(pack=pack.output.parent, identity=pack.identity, split=split or splits.train, limit=limit)

    def run(self, recipe: Recipe, seed: int, depth: int = 0) -> TrainJob:
        if depth > MOST_NESTED_RUNS:
            raise WeaklocError(f"the runs that '{recipe.method}' starts from or reads go in a circle")
        images = self.images(recipe.dataset, "train")
        start_from, reads = None, {}
        if recipe.start_from:
            start_from = self.run(self.config.referenced(recipe.start_from, recipe, self.scale), seed, depth + 1).output
        for key, reference in recipe.inputs.items():
            other = self.config.referenced(reference, recipe, self.scale)
            run = self.run(other, seed, depth + 1)
            reads[key] = self.maps(run, images, other.maps).output if reference.reads == "maps" else run.output
        weights, weights_identity = self._weights(recipe)
        code = METHODS.code(recipe.method)
        identity = digest(
            recipe.settings("dataset", "weights", "start_from", "inputs", "maps", "supervision", "resources"),
            seed,
            images.settings("pack"),
            weights_identity,
            recipe.start_from and start_from and [start_from.parent.name, recipe.start_from.skip],
            {key: path.parts[3:] for key, path in reads.items()},
            code,
            REVISIONS["train"],
        )
        name = "-".join(filter(None, [recipe.method, _slug(recipe.backbone), recipe.dataset, f"s{seed}", identity]))
        fetched = [weights] if weights in self.jobs else []
        return self._add(
            TrainJob(
                output=self.results / "runs" / recipe.method / name / "model.safetensors",
                inputs=[path for path in (images.stamp, *fetched, start_from, *reads.values()) if path],
                name=name,
                scale=self.scale,
                recipe=recipe.model_copy(update={"maps": {}}),
                seed=seed,
                code=code,
                images=images,
                weights=weights,
                start_from=start_from,
                reads=reads,
            )
        )

    def maps(self, run: TrainJob, images: Images, options: dict[str, Any]) -> MapsJob:
        identity = digest(images.settings("pack"), options, REVISIONS["maps"])
        return self._add(
            MapsJob(
                output=self.results
                / "maps"
                / run.recipe.method
                / f"{run.name}.{_slug(images.split)}-{identity}.safetensors",
                inputs=[run.output, images.stamp],
                checkpoint=run.output,
                code=run.code,
                images=images,
                options=options,
            )
        )

    def score(self, run: TrainJob, maps: MapsJob, scoring: Scoring) -> ScoreJob:
        held_out = None
        if scoring.threshold is None:
            held_out = self.maps(run, self.images(run.recipe.dataset, "held_out"), maps.options).output
        identity = digest(maps.output.name, held_out and held_out.name, scoring.settings(), REVISIONS["score"])
        return self._add(
            ScoreJob(
                output=self.results
                / "scores"
                / run.recipe.method
                / f"{run.name}.{scoring.protocol}-{identity}.safetensors",
                inputs=[path for path in (maps.output, held_out, maps.images.stamp) if path],
                maps=maps.output,
                held_out_maps=held_out,
                scoring=scoring,
            )
        )

    def table(self, name: str) -> TableJob:
        table, rows = self.tables[name], self.rows(name)
        # Only the full datasets and the papers' recipes compare with published numbers.
        published = [number for number in self.config.published if number.table == name and self.scale == "paper"]
        identity = digest([part.settings() for part in (table, *rows, *published)], package_code("weakloc.report"))
        return self._add(
            TableJob(
                output=layout.stamp(self.results / "tables" / name, identity),
                inputs=list(dict.fromkeys(path for row in rows for path in row.scores)),
                name=name,
                scale=self.scale,
                title=table.title,
                note=table.note,
                metrics=table.metrics,
                rows=rows,
                published=published,
                metrics_file=self.results / "metrics" / f"{name}.json",
                curves_file=self.results / "curves" / f"{name}.csv",
            )
        )

    def figures(self, table: str) -> list[FigureJob]:
        jobs = []
        for name, figure in self.tables[table].figures.items():
            with within(f"{self.config.tables.place(table)}: figures.{name}"):
                rows = _selected(self.rows(table), figure.rows)
            code = FIGURES.code(figure.kind), package_code("weakloc.report")
            identity = digest([part.settings() for part in (figure, *rows)], code)
            needed = [path for row in rows for path in (*row.scores, row.maps[0], row.images.stamp)]
            needed += [row.checkpoints[0] for row in rows if figure.reads_checkpoints]
            job = FigureJob(
                output=layout.stamp(self.results / "figures" / ".stamps" / name, identity),
                inputs=list(dict.fromkeys(needed)),
                scale=self.scale,
                kind=figure.kind,
                options=figure.options,
                rows=rows,
                stem=self.results / "figures" / name,
            )
            jobs.append(self._add(job))
        return jobs

    def rows(self, name: str) -> list[TableRow]:
        if name not in self._rows:
            table = self.tables[name]
            with within(self.config.tables.place(name)):
                rows = [
                    self._row(row, dataset, scoring)
                    for dataset in _datasets(table)
                    for row in table.rows
                    if self.scale in row.scales and dataset in (row.datasets or table.datasets)
                    for scoring in row.scoring or table.scoring
                ]
                keys = [(row.method, row.variant, row.backbone, row.dataset, row.scoring.label) for row in rows]
                if twice := next((key for key in keys if keys.count(key) > 1), None):
                    raise WeaklocError(f"two rows are both {twice}. Give one of them another `variant`")
            self._rows[name] = rows
        return self._rows[name]

    def _row(self, row: Row, dataset: str, scoring: Scoring) -> TableRow:
        recipe = self.config.recipe(row.recipe, self.scale, {"dataset": dataset, **row.set})
        is_random = recipe.train or recipe.start_from or recipe.inputs or recipe.weights == "random"
        runs = [self.run(recipe, seed) for seed in (self.config.settings.seeds if is_random else [0])]
        images = self.images(recipe.dataset, "test")
        maps = [self.maps(run, images, recipe.maps) for run in runs]
        return TableRow(
            method=row.method or recipe.method,
            variant=row.variant,
            backbone=recipe.backbone or "",
            dataset=recipe.dataset,
            data=self.pack(recipe.dataset).dataset.title,
            images=images,
            supervision=recipe.supervision,
            scoring=scoring,
            scores=[self.score(run, job, scoring).output for run, job in zip(runs, maps, strict=True)],
            maps=[job.output for job in maps],
            checkpoints=[run.output for run in runs],
        )

    def _weights(self, recipe: Recipe) -> tuple[Path | None, str]:
        """The file of a backbone's starting weights, and what identifies them."""
        if recipe.backbone is None or recipe.weights == "random":
            return None, "random"
        if recipe.weights == "pretrained":
            output = layout.WEIGHTS / f"{_slug(recipe.backbone)}.safetensors"
            return self._add(WeightsJob(output=output, backbone=recipe.backbone)).output, "pretrained"
        if not (path := Path(recipe.weights).expanduser()).is_file():
            raise WeaklocError(f"weights: '{path}' is not a file. Valid: pretrained, random, or a file's path")
        return path, checksum(path)

    def _add(self, job: AnyJob) -> AnyJob:
        self.jobs[job.output] = job
        return job


def _datasets(table: Table) -> list[str]:
    return list(dict.fromkeys([*table.datasets, *(name for row in table.rows for name in row.datasets or [])]))


def _selected(rows: list[TableRow], wanted: list[str] | None) -> list[TableRow]:
    if wanted is None:
        return rows
    named: dict[str, list[TableRow]] = {}
    for row in rows:
        for name in (row.method, f"{row.method}/{row.variant}"):
            named.setdefault(name, []).append(row)
    for name in set(wanted) - named.keys():
        raise unknown("row", name, (name for name in named if not name.endswith("/")))
    return [row for name in wanted for row in named[name]]


def _slug(text: str | None) -> str:
    return re.sub(r"[^\w.]+", "_", text or "", flags=re.ASCII)
