"""What tables and published numbers may hold. docs/configuration.md explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from weakloc.errors import unknown
from weakloc.metrics.names import METRICS, ProtocolName
from weakloc.plan.fields import SCALES, Name, Scale, Side
from weakloc.plan.strict import Strict
from weakloc.segmentation.crf_options import CrfOptions


def _metric(name: str) -> str:
    if name not in METRICS:
        raise ValueError(unknown("metric", name, METRICS))
    return name


Metric = Annotated[str, AfterValidator(_metric)]
Task = Literal["segmentation", "classification", "detection", "localization"]
SWEPT, GUESSED = ("wsolevaluation", "ts_cam"), ("cam_paper", "cam_released")
APPLIES_TO = {
    "threshold": (*SWEPT, "cam_paper"),
    "per_class": SWEPT,
    "of_class": ("labels",),
    "tight_and_loose": GUESSED,
    "crf": ("voc",),
}
# For each task: the protocols of the rows that enter it, and the server's metric.
TASKS: dict[Task, tuple[tuple[str, ...], str]] = {
    "segmentation": (("voc",), "miou"),
    "classification": ((*SWEPT, "labels", "cues"), "cls_ap"),
    "detection": (SWEPT, "det_ap"),
    "localization": (GUESSED, "top5_loc_err"),
}


class Scoring(Strict):
    protocol: ProtocolName = "wsolevaluation"
    threshold: Annotated[float, Field(ge=0, lt=1)] | None = None  # chosen on held-out images, unless given
    frame: Side = 224
    split: str | None = None  # the dataset's test split, unless given
    images: Name | None = None  # another dataset with the same classes, to score on instead
    per_class: bool = False  # also CorLoc for each class and as their mean, and classification and detection AP
    devkit: Literal[2007, 2012] = 2012  # whose rule for AP
    of_class: str | None = None  # for `labels`: also how well this one class is told present or absent
    tight_and_loose: bool = False  # for the CAM paper's rules: its heuristic for five guesses
    crf: CrfOptions = CrfOptions()  # for `voc`

    @property
    def of_masks(self) -> bool:
        return self.protocol == "voc"

    @property
    def drawn_as(self) -> str:
        """The protocol whose resizing a figure follows."""
        return self.protocol if self.protocol in SWEPT else "ts_cam"

    @property
    def label(self) -> str:
        frame = "" if self.frame == 224 else f"/{self.frame}px"
        threshold = "" if self.threshold is None else f"@{self.threshold:g}"
        return self.protocol + frame + threshold + "+heuristic" * self.tight_and_loose

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        for key, protocols in APPLIES_TO.items():
            if self.protocol not in protocols and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` applies only to the protocols {', '.join(protocols)}")
        return self


class Row(Strict):
    recipe: Name
    method: Name | None = None  # the name to show, where a baseline is built from another method's module
    variant: str = ""
    set: dict[str, Any] = {}
    scales: list[Scale] = list(SCALES)
    datasets: list[Name] | None = None  # the table's, unless given
    scoring: list[Scoring] | None = None  # likewise


class Figure(Strict):
    kind: Name
    rows: list[str] | None = None  # each `method` or `method/variant`; all of the table's, unless given
    split: str | None = None  # only the rows that are scored on it
    reads_checkpoints: bool = False  # most figures need only maps and scores
    options: dict[str, Any] = {}


class Claim(Strict):
    """That one row beats another. Each is named as in a figure."""

    says: str
    metric: Metric
    better: str
    worse: str
    across: bool = False  # the rows are on datasets that hold the same images in the same order, such as crops
    scales: list[Scale] = list(SCALES)


class Submission(Strict):
    """A file for the VOC server, or for localization ILSVRC's, from each row on this dataset that suits the task."""

    task: Task = "segmentation"
    dataset: Name
    images: Name | None = None  # another dataset with the same classes, such as an unlabelled test set
    split: str
    year: Literal[2007, 2012] = 2012
    server_split: Literal["val", "test"]
    crf: bool = True  # for segmentation

    @property
    def metric(self) -> str:
        return TASKS[self.task][1] + "_no_crf" * (self.task == "segmentation" and not self.crf)

    def takes(self, scoring: Scoring) -> bool:
        return scoring.protocol in TASKS[self.task][0]


class Table(Strict):
    title: str
    note: str = ""
    described_in: list[Name] = []  # pages of docs/methods/, whose departures from the papers the report shows
    scales: list[Scale] = list(SCALES)
    headline: bool = False  # part of `snakemake demo`
    datasets: list[Name] = Field(min_length=1)
    metrics: list[Metric] = Field(min_length=1)
    scoring: list[Scoring] = [Scoring()]
    rows: list[Row] = Field(min_length=1)
    figures: dict[Name, Figure] = {}
    gallery: bool = False  # a page on which the rows can be compared image by image
    claims: list[Claim] = []
    submissions: list[Submission] = []

    @model_validator(mode="after")
    def _corloc_is_scored(self) -> Self:
        scorings = [scoring for row in self.rows for scoring in row.scoring or self.scoring]
        if "corloc" in self.metrics and not all(scoring.per_class for scoring in scorings):
            raise ValueError("the metric corloc needs `per_class: true` in every `scoring`")
        return self


class Published(Strict):
    """A line of config/published/*.csv."""

    table: Name
    method: str
    variant: str
    backbone: str
    dataset: Name
    metric: Metric
    protocol: str
    value: float
    source: str
