"""The jobs from archives to a packed dataset."""

from pathlib import Path
from typing import Any, Literal

from weakloc.plan.dataset_schema import Archive, Dataset
from weakloc.plan.job import Job
from weakloc.plan.strict import Strict


class DownloadJob(Job):
    step, function = "download", "weakloc.data.download:download"

    archive: Archive

    @property
    def partial(self) -> Path:
        return self.output.with_name(f"{self.output.name}.part")


class GenerateJob(Job):
    step, function = "generate", "weakloc.data.generate:generate"

    generator: str
    options: dict[str, Any]


class Source(Strict):
    """Where a part of a dataset is. An `absent` one was a user's copy, of which only the checksum remains.

    A `file` is an archive or a list. A `generated` one holds the parts as a user's folder of datasets would.
    """

    kind: Literal["folder", "file", "generated", "derived", "absent"]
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
