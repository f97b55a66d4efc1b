"""From configuration to the tables and figures of one scale. Nothing is planned until a target asks for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from weakloc.errors import Unavailable, WeaklocError, within
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.fields import Scale
from weakloc.plan.identity import digest
from weakloc.plan.job import Job
from weakloc.plan.jobs import FigureJob, GalleryJob, LeftOut, MapsJob, ReportJob, Section, TableJob, TableRow, TrainJob
from weakloc.plan.plugins import FIGURES, package_code, page_code
from weakloc.plan.runs import AnyJob, RunPlanner
from weakloc.plan.schema import Recipe, Row, Scoring, Submission, Table
from weakloc.plan.selection import compared, selected


class Planner(RunPlanner):
    def __init__(self, config: Config, scale: Scale) -> None:
        super().__init__(config, scale)
        self.tables = config.tables_at(scale)
        self._rows: dict[str, list[TableRow]] = {}
        self._left_out: dict[str, list[LeftOut]] = defaultdict(list)
        self._archives: dict[str, list[Path]] = defaultdict(list)

    def table(self, name: str) -> TableJob:
        table, rows, left_out = self.tables[name], self.rows(name), self.left_out(name)
        # Only the full datasets and the papers' recipes compare with published numbers.
        published = [number for number in self.config.published if number.table == name and self.scale == "paper"]
        missing = list(dict.fromkeys(row.data for row in left_out))
        archives = list(dict.fromkeys(self._archives[name]))
        with within(f"{self.config.tables.place(name)}: claims"):
            claims = [claim for claim in table.claims if self.scale in claim.scales]
            comparisons = [one for claim in claims for one in compared(claim, rows, left_out)]
        parts = [part.settings() for part in (table, *rows, *published)]
        return self._add(
            TableJob(
                output=layout.stamp(
                    self.results / "tables" / name,
                    digest(parts, missing, list(map(str, archives)), package_code("weakloc.report")),
                ),
                inputs=list(dict.fromkeys(path for row in rows for path in (*row.scores, *archives))),
                name=name,
                scale=self.scale,
                title=table.title,
                note=table.note,
                metrics=table.metrics,
                rows=rows,
                missing=missing,
                archives=archives,
                comparisons=comparisons,
                published=published,
                metrics_file=self.results / "metrics" / f"{name}.json",
                curves_file=self.results / "curves" / f"{name}.csv",
            )
        )

    def figures(self, table: str) -> list[FigureJob]:
        jobs = []
        for name, figure in self.tables[table].figures.items():
            with within(f"{self.config.tables.place(table)}: figures.{name}"):
                rows = selected(self.rows(table), self.left_out(table), figure.rows)
            if not rows:
                continue
            code = FIGURES.code(figure.kind), package_code("weakloc.report")
            identity = digest([part.settings() for part in (figure, *rows)], code)
            needed = [path for row in rows for path in (*row.scores, row.maps[0], *row.masks[:1], row.images.stamp)]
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

    def galleries(self, table: str) -> list[GalleryJob]:
        rows = [row for row in self.rows(table) if self.tables[table].gallery and not row.masks]
        title = self.tables[table].title
        identity = digest(title, [row.settings() for row in rows], page_code())
        job = GalleryJob(
            output=layout.stamp(self.results / "report" / table, identity),
            inputs=list(dict.fromkeys(path for row in rows for path in (row.scores[0], row.maps[0], row.images.stamp))),
            scale=self.scale,
            title=title,
            rows=rows,
        )
        return [self._add(job)] if rows else []

    def report(self, coming: list[Job]) -> ReportJob:
        """Of what is current, or will be once `coming` is done. It causes no other work."""
        outputs, sections = {job.output for job in coming}, []
        inputs: list[Path] = []

        def ready(jobs: Sequence[AnyJob]) -> list[AnyJob]:
            found = [
                job for job in jobs if job.output in outputs or all(map(Path.exists, [job.output, *job.products()]))
            ]
            inputs.extend(job.output for job in found)
            return found

        for name, table in self.tables.items():
            # Planning a table reads its data, so one that was never asked for is passed over.
            known = (name in self._rows or (self.results / "tables" / name).exists()) and self.rows(name)
            section = Section(name=name, title=table.title)
            if built := ready([self.table(name)] if known else []):
                parts = {
                    "summary": built[0].output.with_name("summary.json"),
                    "figures": [job.stem for job in ready(self.figures(name))],
                    "gallery": next((job.products()[0] for job in ready(self.galleries(name))), None),
                }
                section = section.model_copy(update=parts)
            sections.append(section)
        identity = digest([section.settings() for section in sections], list(map(str, inputs)), page_code())
        output = layout.stamp(self.results / "report", identity)
        return self._add(ReportJob(output=output, inputs=inputs, scale=self.scale, sections=sections))

    def rows(self, name: str) -> list[TableRow]:
        """Those whose data can be had."""
        if name not in self._rows:
            table, rows = self.tables[name], []
            with within(self.config.tables.place(name)):
                for dataset, row in product(_datasets(table), table.rows):
                    if self.scale not in row.scales or dataset not in (row.datasets or table.datasets):
                        continue
                    recipe = self.config.recipe(row.recipe, self.scale, {"dataset": dataset, **row.set})
                    with self._or_left_out(name, row.method or recipe.method, row.variant, recipe.dataset):
                        rows += [self._row(row, recipe, scoring) for scoring in row.scoring or table.scoring]
                for made, wanted in product(rows, table.submissions):
                    if made.masks and made.dataset == wanted.dataset:
                        with self._or_left_out(name, made.method, made.variant, wanted.images or wanted.dataset):
                            self._archives[name].append(self._archive(made, wanted))
                keys = [row.key for row in rows]
                if twice := next((key for key in keys if keys.count(key) > 1), None):
                    raise WeaklocError(f"two rows are both {twice}. Give one of them another `variant`")
            self._rows[name] = rows
        return self._rows[name]

    def left_out(self, name: str) -> list[LeftOut]:
        """The rows whose data only the user can supply."""
        self.rows(name)
        return self._left_out[name]

    def _archive(self, row: TableRow, wanted: Submission) -> Path:
        """Of the first seed only: the server limits submissions."""
        run, scored = self.jobs[row.checkpoints[0]], self.jobs[row.maps[0]]
        assert isinstance(run, TrainJob)
        assert isinstance(scored, MapsJob)
        images = self.images(wanted.images or wanted.dataset, "test").model_copy(update={"split": wanted.split})
        segments = self.maps(run, images, scored.options, segments=True)
        return self.submission(run, self.masks(run, segments, row.scoring), wanted).output

    @contextmanager
    def _or_left_out(self, table: str, method: str, variant: str, dataset: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as advice:
            title = self.config.dataset(dataset, self.scale).title
            self._left_out[table].append(
                LeftOut(method=method, variant=variant, dataset=dataset, data=title, advice=str(advice))
            )

    def _row(self, row: Row, recipe: Recipe, scoring: Scoring) -> TableRow:
        runs = [self.run(recipe, seed) for seed in (self.config.settings.seeds if recipe.is_seeded else [0])]
        images = self.images(recipe.dataset, "test")
        images = images.model_copy(update={"split": scoring.split or images.split})
        maps = [self.maps(run, images, recipe.maps, scoring.of_masks) for run in runs]
        masks = [self.masks(run, job, scoring) for run, job in zip(runs, maps, strict=True) if scoring.of_masks]
        scores = [
            self.mask_score(run, masks[at]) if masks else self.score(run, maps[at], scoring)
            for at, run in enumerate(runs)
        ]
        return TableRow(
            method=row.method or recipe.method,
            variant=row.variant,
            backbone=recipe.backbone or "",
            pretraining=recipe.pretraining,
            dataset=recipe.dataset,
            data=self.config.dataset(recipe.dataset, self.scale).title,
            images=images,
            supervision=recipe.supervision,
            scoring=scoring,
            scores=[job.output for job in scores],
            maps=[job.output for job in maps],
            masks=[job.output for job in masks],
            checkpoints=[run.output for run in runs],
        )


def _datasets(table: Table) -> list[str]:
    return list(dict.fromkeys([*table.datasets, *(name for row in table.rows for name in row.datasets or [])]))
