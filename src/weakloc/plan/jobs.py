"""The jobs from a packed dataset to tables and figures."""

from pathlib import Path
from typing import Any

from weakloc.plan import layout
from weakloc.plan.fields import Scale
from weakloc.plan.job import Job
from weakloc.plan.schema import Cues, Recipe
from weakloc.plan.strict import Strict
from weakloc.plan.table_schema import Published, Scoring, Submission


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
    step, function = "train", "weakloc.training.launch:train"

    name: str
    scale: Scale
    recipe: Recipe
    seed: int
    code: str
    images: Images
    weights: Path | None = None
    start_from: Path | None = None
    reads: dict[str, Path] = {}

    @property
    def unfinished(self) -> Path:
        """Not a declared output, which Snakemake would delete when the job is stopped."""
        return layout.UNFINISHED / f"{self.name}.safetensors"


class MapsJob(Job):
    step, function = "extract_maps", "weakloc.training.launch:extract_maps"

    checkpoint: Path
    code: str
    images: Images
    options: dict[str, Any] = {}
    segments: bool = False  # class probabilities, the background first, for which no label is looked at
    ten_crop: bool = False
    any_classes: bool = False  # the maps are of no class, so the run may have been trained on other ones
    gpus: int = 1  # at most


class CuesJob(Job):
    step, function = "make_cues", "weakloc.segmentation.cues:make"

    foreground: Path
    background: Path  # stored maps, or a folder of pictures
    images: Images
    cues: Cues


class ScoreJob(Job):
    step, function = "score", "weakloc.localization.score:score"

    maps: Path
    held_out_maps: Path | None = None
    scoring: Scoring


class LabelScoreJob(Job):
    step, function = "score_labels", "weakloc.localization.labels:score"

    maps: Path
    scoring: Scoring


class GuessScoreJob(Job):
    step, function = "score_guesses", "weakloc.localization.guesses:score"

    maps: Path
    scoring: Scoring


class CueScoreJob(Job):
    step, function = "score_cues", "weakloc.segmentation.score:score_cues"

    cues: Path
    maps: Path
    scoring: Scoring


class MasksJob(Job):
    step, function = "make_masks", "weakloc.segmentation.predict:predict"

    segments: Path
    images: Images
    scoring: Scoring


class MaskScoreJob(Job):
    step, function = "score_masks", "weakloc.segmentation.score:score"

    masks: Path


class SubmissionJob(Job):
    step, function = "submission", "weakloc.export.submit:submit"

    source: Path  # masks for segmentation, else maps
    submission: Submission
    scoring: Scoring
    scores: Path | None = None  # for detection, which takes their threshold


class TableRow(Strict):
    """A method on a dataset under one protocol. The lists of files have an entry per seed."""

    method: str
    variant: str
    backbone: str
    pretraining: str = ""
    dataset: str
    data: str
    images: Images
    supervision: str
    scoring: Scoring
    scores: list[Path]
    maps: list[Path]
    masks: list[Path] = []
    checkpoints: list[Path]

    @property
    def key(self) -> str:
        """No other row of its table has the same."""
        labels = self.method, self.variant, self.backbone, self.dataset, self.images.split, self.scoring.label
        return "/".join(filter(None, labels))


class LeftOut(Strict):
    """A row that cannot be built until the user supplies its data."""

    method: str
    variant: str
    dataset: str
    data: str
    advice: str


class HiddenCell(Strict):
    """A row's result on a test set that only a server can score."""

    row: str
    dataset: str
    data: str
    split: str
    metric: str
    archive: Path
    value: float | None = None  # once the user has entered it


class Comparison(Strict):
    """A claim on one dataset, with the keys of its two rows."""

    says: str
    metric: str
    better: str
    worse: str


class TableJob(Job):
    step, function = "table", "weakloc.report.table:build"

    name: str
    scale: Scale
    title: str
    note: str = ""
    metrics: list[str]
    rows: list[TableRow]
    missing: list[str] = []  # titles of the datasets whose rows are left out
    archives: list[Path] = []
    hidden: list[HiddenCell] = []
    comparisons: list[Comparison] = []
    published: list[Published] = []
    metrics_file: Path
    curves_file: Path

    def products(self) -> list[Path]:
        names = ("table.csv", "table.md", "table.tex", "runs.json", "summary.json")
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


class GalleryJob(Job):
    step, function = "gallery", "weakloc.report.page.gallery:build"

    scale: Scale
    title: str
    rows: list[TableRow]

    def products(self) -> list[Path]:
        return [self.output.with_name("index.html")]


class Section(Strict):
    """What the report shows of a table. Without `summary`, it only says how to build it."""

    name: str
    title: str
    summary: Path | None = None
    figures: list[Path] = []
    gallery: Path | None = None
    departures: list[tuple[str, str]] = []


class ReportJob(Job):
    step, function = "report", "weakloc.report.page.index:build"

    scale: Scale
    sections: list[Section]

    def products(self) -> list[Path]:
        return [self.output.with_name("index.html")]
