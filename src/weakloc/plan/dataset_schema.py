"""What config/datasets/ may hold. docs/datasets.md explains it."""

from typing import Annotated, Any, Self

from pydantic import PositiveInt, StringConstraints, model_validator

from weakloc.plan.fields import FileName, Name
from weakloc.plan.strict import Strict


class Archive(Strict):
    name: FileName
    urls: list[str] = []
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    size: PositiveInt | None = None


class Part(Strict):
    """A folder that a reader needs, and the archive that unpacks to it."""

    folder: str
    archive: Archive


class Splits(Strict):
    """The role of each of a dataset's splits."""

    train: str = "train"
    test: str = "test"
    held_out: str | None = None  # chooses thresholds; without one, a seeded slice of `train` does
    held_out_images: PositiveInt = 1000

    @model_validator(mode="after")
    def _no_choice_on_test(self) -> Self:
        if self.test in (self.train, self.held_out):
            raise ValueError("the test split must differ from the train and held_out splits")
        return self


class Dataset(Strict):
    title: str
    reader: Name
    options: dict[str, Any] = {}
    parts: dict[Name, Part]
    generate: dict[str, Any] | None = None  # options of the demo's generator, which then replaces the archives
    counts: dict[str, PositiveInt] = {}  # images per split, and `classes`; other data is refused
    splits: Splits = Splits()
