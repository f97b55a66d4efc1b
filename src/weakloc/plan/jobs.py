"""The jobs from a packed dataset to tables and figures."""

from pathlib import Path
from typing import Any

from weakloc.plan import layout
from weakloc.plan.fields import Scale
from weakloc.plan.job import Job
from weakloc.plan.schema import Published, Recipe, Scoring
from weakloc.plan.strict import Strict


class Images(Strict):
    """A split of a pack; with `limit`, a seeded slice of its annotated images."""

    pack: Path
    identity: str
    split: str
    limit: int | None = None

    @property
    def stamp(self) -> Path:
        return layout.stamp(self.pack, self.identity)


class WeightsJob(Job):
    step, function = "fetch_weights", "weakloc.models.weights:fetch"

    backbone: str


class TrainJob(Job):
    step, function = "train", "weakloc.training.loop:train"

    name: str
    scale: Scale
    recipe: Recipe
    seed: int
    code: str
    images: Images
    weights: Path | None = None
    start_from: Path | None = None
    reads: dict[str, Path] = {}


class MapsJob(Job):
    step, function = "extract_maps", "weakloc.localization.extract:extract"

    checkpoint: Path
    code: str
    images: Images
    options: dict[str, Any] = {}


class ScoreJob(Job):
    step, function = "score", "weakloc.localization.score:score"

    maps: Path
    held_out_maps: Path | None = None
    scoring: Scoring


class TableRow(Strict):
    """A method on a dataset under one protocol. `scores` and `maps` have an entry per seed."""

    method: str
    variant: str
    backbone: str
    dataset: str
    data: str
    images: Images
    supervision: str
    scoring: Scoring
    scores: list[Path]
    maps: list[Path]
    checkpoints: list[Path]


class TableJob(Job):
    step, function = "table", "weakloc.report.table:build"

    name: str
    scale: Scale
    title: str
    note: str = ""
    metrics: list[str]
    rows: list[TableRow]
    published: list[Published] = []
    metrics_file: Path
    curves_file: Path

    def products(self) -> list[Path]:
        names = ("table.csv", "table.md", "table.tex", "runs.json")
        return [self.metrics_file, self.curves_file, *map(self.output.with_name, names)]


class FigureJob(Job):
    step, function = "figure", "weakloc.report.figure:build"

    scale: Scale
    kind: str
    options: dict[str, Any] = {}
    rows: list[TableRow]
    stem: Path

    def products(self) -> list[Path]:
        return [self.stem.with_suffix(suffix) for suffix in (".png", ".pdf")]
