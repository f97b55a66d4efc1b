"""One class per arrow of the flow. A job holds everything that its function needs."""

import importlib
from pathlib import Path
from typing import Any, ClassVar, Literal

from weakloc.plan import layout
from weakloc.plan.dataset_schema import Archive, Dataset
from weakloc.plan.fields import Scale
from weakloc.plan.schema import Published, Recipe, Scoring
from weakloc.plan.strict import Strict


class Job(Strict):
    step: ClassVar[str]
    function: ClassVar[str]

    output: Path  # written last and atomically, and named after what produced it: if it exists, it is current
    inputs: list[Path] = []

    def products(self) -> list[Path]:
        """The files with fixed names that `output` vouches for."""
        return []

    def run(self) -> None:
        module, _, name = self.function.partition(":")
        getattr(importlib.import_module(module), name)(self)


class DownloadJob(Job):
    step, function = "download", "weakloc.data.download:download"

    archive: Archive


class GenerateJob(Job):
    step, function = "generate", "weakloc.data.generate:generate"

    generator: str
    options: dict[str, Any]


class Source(Strict):
    """Where a part of a dataset is. An `absent` one was a user's copy, of which only the checksum remains."""

    kind: Literal["folder", "archive", "absent"]
    path: Path | None = None
    checksum: str


class PackJob(Job):
    step, function = "pack", "weakloc.data.pack:pack"

    identity: str
    dataset: Dataset
    sources: dict[str, Source]
    origin: Path

    def products(self) -> list[Path]:
        return [self.origin, self.output.with_name("index.safetensors")]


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


JOBS: dict[str, type[Job]] = {kind.step: kind for kind in Job.__subclasses__()}
