"""What config/datasets/ may hold. docs/datasets.md explains it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, PositiveFloat, PositiveInt, StringConstraints, Tag, model_validator

from weakloc.errors import WeaklocError, raise_all
from weakloc.plan.fields import FileName, Name
from weakloc.plan.strict import Strict


class Archive(Strict):
    """A file as its publisher offers it. Without `urls`, only the user can supply it."""

    name: FileName
    urls: list[str] = []
    by_hand: str = ""  # where a person gets it
    sha256: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")] | None = None
    md5: list[Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]] = []
    size: PositiveInt | None = None  # in bytes
    gigabytes: PositiveFloat | None = None  # roughly, where the size is not known

    @property
    def expected_bytes(self) -> int:
        """0 where nothing is known."""
        return self.size or round(1e9 * (self.gigabytes or 0))

    @property
    def pins(self) -> list[tuple[str, str]]:
        """Algorithms and checksums, of which the file must match one. The first identifies it."""
        return [*([("sha256", self.sha256)] if self.sha256 else []), *(("md5", value) for value in self.md5)]


class Part(Strict):
    """A folder that a reader needs, and the archive that unpacks to it."""

    folder: str | None = None  # inside the archive; without one, the reader is given the file itself
    archive: Archive
    inner: str | None = None  # an archive inside the archive, which is the one that holds `folder`
    copies: list[str] | None = None  # where an unpacked copy may be under WEAKLOC_DATASETS; `folder`, unless given
    holds: str = ""  # tells this part from another that unpacks to the same folder

    @property
    def unpacked_at(self) -> list[str]:
        return self.copies if self.copies is not None else [self.folder] if self.folder else []

    @property
    def needs_extractor(self) -> bool:
        return self.archive.name.endswith(".rar")

    def copy_in(self, root: Path) -> Path | None:
        """An unpacked copy, or else the archive."""
        unpacked = (root / name for name in self.unpacked_at if (root / name / self.holds).exists())
        archive = root / self.archive.name
        return next(unpacked, archive if archive.is_file() and not self.needs_extractor else None)


class OwnPart(Strict):
    """A user's own folder, or a file that lists the images beside and below it."""

    path: str


class DerivedPart(Strict):
    """Another dataset's pack; or, with `recipe`, the maps that its run at seed 0 gives of that dataset's images."""

    dataset: Name
    recipe: Name | None = None
    role: Literal["train", "test"] = "train"


def _kind_of_part(part: Any) -> str:
    keys = part if isinstance(part, dict) else getattr(type(part), "model_fields", ())
    return "own" if "path" in keys else "derived" if "dataset" in keys else "published"


AnyPart = Annotated[
    Annotated[Part, Tag("published")] | Annotated[OwnPart, Tag("own")] | Annotated[DerivedPart, Tag("derived")],
    Discriminator(_kind_of_part),
]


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
    parts: dict[Name, AnyPart] = {}
    generate: dict[str, Any] | None = None  # options of the demo's generator, which then replaces the archives
    counts: dict[str, PositiveInt] = {}  # images per split, and `classes`; other data is refused
    splits: Splits = Splits()
    apart: dict[str, list[str]] = {}  # splits that must share no image, besides those that `splits` keeps apart
    shares: Name | None = None  # the entry whose pack this one uses. They may differ only in title and `splits`

    @model_validator(mode="after")
    def _roles_are_checked(self) -> Self:
        """Another entry may make a shared pack, and that one does not know these roles."""
        for split, test in self._role_pairs() if self.shares else ():
            if test not in self.apart.get(split, []):
                raise ValueError(
                    f"'{split}' and '{test}' may share images: `apart` of {self.shares} does not list them"
                )
        return self

    @property
    def published(self) -> dict[str, Part]:
        return {key: part for key, part in self.parts.items() if isinstance(part, Part)}

    @property
    def own(self) -> dict[str, Path]:
        return {key: Path(part.path).expanduser() for key, part in self.parts.items() if isinstance(part, OwnPart)}

    @property
    def derived(self) -> dict[str, DerivedPart]:
        return {key: part for key, part in self.parts.items() if isinstance(part, DerivedPart)}

    def disjoint_pairs(self) -> list[tuple[str, str]]:
        return sorted({*self._role_pairs(), *((a, b) for a, others in self.apart.items() for b in others)})

    def check_counts(self, found: Mapping[str, int], where: str) -> None:
        """Counts that `found` does not give are passed over."""
        problems = [
            f"expected {count:,} {name if name == 'classes' else f'{name} images'}, found {found[name]:,}"
            for name, count in self.counts.items()
            if found.get(name, count) != count
        ]
        raise_all(f"{where} is not {self.title}", problems)

    def check_shared(self, owner: "Dataset") -> None:
        """`owner` is the entry that `shares` names."""
        own = ("title", "splits", "shares")
        mine, theirs = self.settings(*own), owner.settings(*own)
        if differing := sorted(key for key in mine | theirs if mine.get(key) != theirs.get(key)):
            raise WeaklocError(f"it cannot share the pack of {self.shares}, since it has other {', '.join(differing)}")

    def _role_pairs(self) -> list[tuple[str, str]]:
        return [(split, self.splits.test) for split in (self.splits.train, self.splits.held_out) if split]
