"""What settings and recipes may hold. docs/configuration.md explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from weakloc.plan.augment_schema import Augmentation
from weakloc.plan.fields import Name, Share, Side
from weakloc.plan.strict import Strict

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


Percent = Annotated[float, Field(ge=0, le=100)]


class Settings(Strict):
    """config/config.yaml."""

    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    # What a server said of an archive, by the end of its name. Another run has another archive, so none goes stale.
    server_scores: dict[Annotated[str, Field(pattern=r"^[0-9a-f]{12}\.(tgz|txt)$")], Percent] = {}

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


class Cues(Strict):
    """Where a segmenter's sparse labels come from."""

    foreground: RunReference  # its maps of the present classes
    background: RunReference | None = None  # its map is taken as saliency
    saliency_folder: str | None = None  # instead: a grey picture for each image, named after it
    cells: Side = 41
    threshold: Share = 0.2  # of a map's maximum
    least_salient: Share = 0.1  # the share of the cells that is background
    below: Share | None = None  # instead, the cells whose saliency is below this

    @model_validator(mode="after")
    def _one_background(self) -> Self:
        if (self.background is None) == (self.saliency_folder is None):
            raise ValueError("give either `background` or `saliency_folder`")
        return self


class MapSettings(Strict):
    """Test-time choices, which never cause training. A method adds its own in a subclass, `MapOptions`."""

    size: Side | None = None  # the recipe's size, unless given


class Resources(Strict):
    """What a run asks of a cluster. It is no part of the run's identity."""

    gpus: PositiveInt = 1  # at most; fewer if the site has fewer, or if the batch does not divide
    images_per_pass: PositiveInt | None = None  # on one device; a larger share of the batch is accumulated
    images_per_second: PositiveFloat | None = None  # on one GPU, for the estimate and the time limit
    map_passes: PositiveFloat = 1  # what an image's maps cost, in forward passes; likewise


class Recipe(Strict):
    method: Name
    dataset: Name
    backbone: str | None = None
    weights: str = "pretrained"  # or `random`, or the path of a safetensors file
    size: Side = 224
    options: dict[str, Any] = {}
    train: Training | None = None
    fits: bool = False  # the method learns while it reads the training images, without `train`
    start_from: Start | None = None
    inputs: dict[Name, Input] = {}
    cues: Cues | None = None
    maps: dict[str, Any] = {}
    supervision: str = "labels"
    resources: Resources = Resources()

    @property
    def is_seeded(self) -> bool:
        """Whether another seed can give another result."""
        return bool(self.train or self.fits or self.start_from or self.inputs or self.cues or self.weights == "random")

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
