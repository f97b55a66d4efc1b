"""From configuration to the tables and figures of one scale. Nothing is planned until a target asks for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from weakloc.errors import Unavailable, WeaklocError, within
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.departures import departures
from weakloc.plan.fields import Scale
from weakloc.plan.identity import digest
from weakloc.plan.job import Job
from weakloc.plan.jobs import (
    FigureJob,
    GalleryJob,
    HiddenCell,
    LeftOut,
    ReportJob,
    Section,
    TableJob,
    TableRow,
)
from weakloc.plan.plugins import FIGURES, package_code, page_code
from weakloc.plan.runs import AnyJob
from weakloc.plan.schema import Recipe
from weakloc.plan.scoring import Scored, ScoringPlanner
from weakloc.plan.selection import compared, selected
from weakloc.plan.table_schema import SWEPT, Row, Scoring, Submission, Table


class Planner(ScoringPlanner):
    def __init__(self, config: Config, scale: Scale) -> None:
        super().__init__(config, scale)
        self.tables = config.tables_at(scale)
        self._rows: dict[str, list[TableRow]] = {}
        self._left_out: dict[str, list[LeftOut]] = defaultdict(list)
        self._archives: dict[str, list[Path]] = defaultdict(list)
        self._hidden: dict[str, list[HiddenCell]] = defaultdict(list)

    def table(self, name: str) -> TableJob:
        table, rows, left_out = self.tables[name], self.rows(name), self.left_out(name)
        # Only the full datasets and the papers' recipes compare with published numbers.
        published = [number for number in self.config.published if number.table == name and self.scale == "paper"]
        missing = list(dict.fromkeys(row.data for row in left_out))
        archives = list(dict.fromkeys(self._archives[name]))
        with within(f"{self.config.tables.place(name)}: claims"):
            claims = [claim for claim in table.claims if self.scale in claim.scales]
            comparisons = [one for claim in claims for one in compared(claim, rows, left_out)]
        parts = [part.settings() for part in (table, *rows, *published, *self._hidden[name])]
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
                hidden=self._hidden[name],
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
                rows = selected(self.rows(table), self.left_out(table), figure.rows, figure.split)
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
        rows = [row for row in self.rows(table) if self.tables[table].gallery and row.scoring.protocol in SWEPT]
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
                    "departures": [one for page in table.described_in for one in departures(page)],
                }
                section = section.model_copy(update=parts)
            sections.append(section)
        identity = digest([section.settings() for section in sections], list(map(str, inputs)), page_code())
        output = layout.stamp(self.results / "report", identity)
        return self._add(ReportJob(output=output, inputs=inputs, scale=self.scale, sections=sections))

    def rows(self, name: str) -> list[TableRow]:
        """Those whose data can be had."""
        if name not in self._rows:
            table = self.tables[name]
            made: list[tuple[TableRow, Scored]] = []
            with within(self.config.tables.place(name)):
                for dataset, row in product(_datasets(table), table.rows):
                    if self.scale not in row.scales or dataset not in (row.datasets or table.datasets):
                        continue
                    recipe = self.config.recipe(row.recipe, self.scale, {"dataset": dataset, **row.set})
                    for scoring in row.scoring or table.scoring:
                        with self._or_left_out(name, row.method or recipe.method, row.variant, recipe.dataset):
                            made.append(self._row(row, recipe, scoring))
                # A row that is scored on several splits enters once.
                entrants = {
                    (row.method, row.variant, row.backbone, row.dataset, row.scoring.label): (row, seed)
                    for row, seed in made
                }
                for (one, first_seed), wanted in product(entrants.values(), table.submissions):
                    if one.backbone and one.dataset == wanted.dataset and wanted.takes(one.scoring):
                        with self._or_left_out(name, one.method, one.variant, wanted.images or wanted.dataset):
                            self._submit(name, one, first_seed, wanted)
                rows = [row for row, _ in made]
                keys = [row.key for row in rows]
                if twice := next((key for key in keys if keys.count(key) > 1), None):
                    raise WeaklocError(f"two rows are both {twice}. Give one of them another `variant`")
            self._rows[name] = rows
        return self._rows[name]

    def left_out(self, name: str) -> list[LeftOut]:
        """The rows whose data only the user can supply."""
        self.rows(name)
        return self._left_out[name]

    def _submit(self, table: str, row: TableRow, first_seed: Scored, wanted: Submission) -> None:
        """Of the first seed only: the server limits submissions."""
        archive = self.submission(first_seed, row.scoring, wanted).output
        if wanted.images:
            cell = HiddenCell(
                row=row.key,
                dataset=wanted.images,
                data=self.config.dataset(wanted.images, self.scale).title,
                split=wanted.split,
                metric=wanted.metric,
                archive=archive,
                value=self.config.settings.server_scores.get(archive.name.rpartition("-")[2]),
            )
            self._hidden[table] += [cell] * (cell.metric in self.tables[table].metrics)
        self._archives[table].append(archive)

    @contextmanager
    def _or_left_out(self, table: str, method: str, variant: str, dataset: str) -> Iterator[None]:
        try:
            yield
        except Unavailable as advice:
            title = self.config.dataset(advice.dataset or dataset, self.scale).title  # perhaps of a run behind the row
            self._left_out[table].append(
                LeftOut(method=method, variant=variant, dataset=dataset, data=title, advice=str(advice))
            )

    def _row(self, row: Row, recipe: Recipe, scoring: Scoring) -> tuple[TableRow, Scored]:
        """And its first seed's jobs."""
        images = self.images(dataset := scoring.images or recipe.dataset, "test")
        images = images.model_copy(update={"split": scoring.split or images.split})
        seeds = self.config.settings.seeds if recipe.is_seeded else [0]
        scored = [self.scored(recipe, seed, images, scoring) for seed in seeds]
        made = TableRow(
            method=row.method or recipe.method,
            variant=row.variant,
            backbone=scored[0].run.recipe.backbone or "",
            pretraining=scored[0].run.recipe.pretraining,
            dataset=dataset,
            data=self.config.dataset(dataset, self.scale).title,
            images=images,
            supervision=self.supervision(recipe),
            scoring=scoring,
            scores=[one.score.output for one in scored],
            maps=[one.maps.output for one in scored],
            masks=[one.masks.output for one in scored if one.masks],
            checkpoints=[one.run.output for one in scored],
        )
        return made, scored[0]


def _datasets(table: Table) -> list[str]:
    return list(dict.fromkeys([*table.datasets, *(name for row in table.rows for name in row.datasets or [])]))
