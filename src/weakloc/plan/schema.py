"""What settings, recipes and tables may hold. docs/configuration.md explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from weakloc.errors import unknown
from weakloc.metrics.names import METRICS, ProtocolName
from weakloc.plan.augment_schema import Augmentation
from weakloc.plan.fields import SCALES, Name, Scale, Share, Side
from weakloc.plan.strict import Strict
from weakloc.segmentation.crf_options import CrfOptions

PRETRAINING = {
    "in1k": "ImageNet-1k",
    "in12k": "ImageNet-12k",
    "in21k": "ImageNet-21k",
    "in22k": "ImageNet-22k",
    "lvd142m": "LVD-142M",
    "laion2b": "LAION-2B",
    "openai": "WIT-400M",
    "swag": "IG-3.6B",
    "swsl": "IG-1B",
}


def _metric(name: str) -> str:
    if name not in METRICS:
        raise ValueError(unknown("metric", name, METRICS))
    return name


Metric = Annotated[str, AfterValidator(_metric)]


class Settings(Strict):
    """config/config.yaml."""

    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is listed twice")
        return seeds


class Training(Strict):
    epochs: PositiveFloat
    batch: PositiveInt = 32
    optimizer: Literal["sgd", "adam", "adamw"] = "sgd"
    lr: PositiveFloat
    lr_factors: dict[str, NonNegativeFloat] = {}  # by module name; the longest match counts
    momentum: Share = 0.9
    nesterov: bool = False
    weight_decay: NonNegativeFloat = 0
    decay_all: bool = False  # also decay biases, norms, tokens and positions
    schedule: Literal["cosine", "step", "constant"] = "cosine"
    drops: list[PositiveFloat] = []  # for `step`: the rate falls after this many epochs
    drop_factor: Share = 0.1
    warmup_epochs: NonNegativeFloat = 0
    augment: Augmentation = Augmentation()


class RunReference(Strict):
    """Another run. It has the same seed, and takes the dotted keys in `inherit` from the recipe that names it."""

    recipe: Name
    inherit: list[str] = ["dataset"]
    set: dict[str, Any] = {}


class Start(RunReference):
    skip: list[str] = []  # modules whose weights are not taken over


class Input(RunReference):
    reads: Literal["checkpoint", "maps"] = "checkpoint"  # maps are those of this recipe's training images


class MapSettings(Strict):
    """Test-time choices, which never cause training. A method adds its own in a subclass, `MapOptions`."""

    size: Side | None = None  # the recipe's size, unless given


class Resources(Strict):
    """What a run asks of a cluster. It is no part of the run's identity."""

    gpus: PositiveInt = 1  # at most; fewer if the site has fewer, or if the batch does not divide
    images_per_pass: PositiveInt | None = None  # on one device; a larger share of the batch is accumulated
    images_per_second: PositiveFloat | None = None  # on one GPU, for the estimate and the time limit


class Recipe(Strict):
    method: Name
    dataset: Name
    backbone: str | None = None
    weights: str = "pretrained"  # or `random`, or the path of a safetensors file
    size: Side = 224
    options: dict[str, Any] = {}
    train: Training | None = None
    start_from: Start | None = None
    inputs: dict[Name, Input] = {}
    maps: dict[str, Any] = {}
    supervision: str = "labels"
    resources: Resources = Resources()

    @property
    def is_seeded(self) -> bool:
        """Whether another seed can give another result."""
        return bool(self.train or self.start_from or self.inputs or self.weights == "random")

    @property
    def pretraining(self) -> str:
        """The data that the backbone saw, from the tag in its timm name."""
        if self.backbone is None or self.weights == "random":
            return "none"
        if self.weights != "pretrained":
            return "own weights"
        tag = self.backbone.partition(".")[2]
        return (
            " + ".join(PRETRAINING[part] for part in tag.split("_") if part in PRETRAINING) or tag or "timm's default"
        )

    @model_validator(mode="after")
    def _crop_fits(self) -> Self:
        if self.train and self.train.augment.resize < self.size:
            raise ValueError(f"train.augment.resize must be at least the size, {self.size}")
        return self


class Scoring(Strict):
    protocol: ProtocolName = "wsolevaluation"
    threshold: Annotated[float, Field(ge=0, lt=1)] | None = None  # chosen on held-out images, unless given
    frame: Side = 224
    split: str | None = None  # the dataset's test split, unless given
    per_class: bool = False  # also CorLoc, for each class and as their mean
    crf: CrfOptions = CrfOptions()  # for `voc`

    @property
    def of_masks(self) -> bool:
        return self.protocol == "voc"

    @property
    def label(self) -> str:
        frame = "" if self.frame == 224 else f"/{self.frame}px"
        return self.protocol + frame + ("" if self.threshold is None else f"@{self.threshold:g}")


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
    reads_checkpoints: bool = False  # most figures need only maps and scores
    options: dict[str, Any] = {}


class Claim(Strict):
    """That one row beats another. Each is named as in a figure."""

    says: str
    metric: Metric
    better: str
    worse: str
    scales: list[Scale] = list(SCALES)


class Submission(Strict):
    """An archive for the VOC server, from each row on this dataset that has masks."""

    dataset: Name
    images: Name | None = None  # another dataset with the same classes, such as an unlabelled test set
    split: str
    year: Literal[2007, 2012]
    server_split: Literal["val", "test"]


class Table(Strict):
    title: str
    note: str = ""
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
