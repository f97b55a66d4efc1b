"""A cluster's own names and limits: the site file, completed by what `sinfo` says."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, StringConstraints

from weakloc.errors import WeaklocError, unknown, within
from weakloc.plan.config import read_yaml
from weakloc.plan.strict import Strict

SITE = Path("slurm/site.yaml")
Word = Annotated[str, StringConstraints(pattern=r"^\w[\w.,@:/-]*$")]  # these reach a command line


class Site(Strict):
    """docs/cluster.md explains the keys."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    account: Word | None = None
    qos: Word | None = None
    cpu_partition: Word | None = None
    gpu_partition: Word | None = None
    gpu_type: Word | None = None
    gpus_per_job: PositiveInt = 8
    cpus_per_gpu: PositiveInt = 8
    memory_gb_per_gpu: PositiveInt = 48
    minutes_per_job: Annotated[int, Field(ge=1)] = 24 * 60
    tflops: PositiveFloat = 40

    @classmethod
    def read(cls) -> "Site":
        tree = read_yaml(SITE) if SITE.exists() else {}
        with within(SITE):
            return cls.parse({key: value for key, value in tree.items() if value is not None})

    def fitted(self, partitions: list["Partition"]) -> "Site":
        """With a partition that has GPUs, and asking for no more than its largest node has."""
        names = {partition.name for partition in partitions}
        for name in f"{self.gpu_partition or ''},{self.cpu_partition or ''}".split(","):
            if name and name not in names:
                raise WeaklocError(f"{SITE}: {unknown('partition', name, names)}")
        wanted = self.gpu_partition.split(",") if self.gpu_partition else names
        choices = [one for one in partitions if one.name in wanted and one.count(self.gpu_type)]
        if not choices:
            offered = ", ".join(
                dict.fromkeys(f"{one.name} ({kind or 'untyped'})" for one in partitions for kind in one.gpus)
            )
            raise WeaklocError(
                f"Slurm has no GPU that fits gpu_partition and gpu_type in {SITE}. "
                f"It has GPUs in: {offered or 'no partition'}"
            )
        best = max(choices, key=lambda one: (one.default, one.minutes, one.count(self.gpu_type)))
        gpus = best.count(self.gpu_type)
        limits = {
            "gpus_per_job": gpus,
            "cpus_per_gpu": best.cpus // gpus,
            "memory_gb_per_gpu": best.memory_mb // 1024 // gpus,
            "minutes_per_job": best.minutes,
        }
        fitting = {key: max(1, min(getattr(self, key), limit)) for key, limit in limits.items()}
        return self.model_copy(update={"gpu_partition": self.gpu_partition or best.name, **fitting})


@dataclass(frozen=True)
class Partition:
    """A partition's nodes of one kind."""

    name: str
    default: bool
    gpus: dict[str, int]  # of a node, by type
    minutes: int
    cpus: int
    memory_mb: int

    @classmethod
    def parse(cls, line: str) -> "Partition":
        name, resources, limit, cpus, memory = line.split("|")
        gpus = {kind: int(count) for kind, count in re.findall(r"\bgpu:(?:([^:,(]+):)?(\d+)(?![\w:.])", resources)}
        # [days-][hours:]minutes:seconds, or a word for no limit
        *_, days, hours, minutes, _ = [0, 0, *map(int, re.findall(r"\d+", limit) or (365, 0, 0, 0))]
        longest = (days * 24 + hours) * 60 + minutes
        return cls(name.rstrip("*"), name.endswith("*"), gpus, longest, int(cpus), int(memory))

    def count(self, kind: str | None) -> int:
        return self.gpus.get(kind, 0) if kind else sum(self.gpus.values())


def partitions() -> list[Partition]:
    if not shutil.which("sinfo"):
        raise WeaklocError("Slurm's `sinfo` is not on the PATH. Run this on a login node, or without --profile slurm")
    done = subprocess.run(["sinfo", "--noheader", "--exact", "--format=%P|%G|%l|%c|%m"], capture_output=True, text=True)
    if done.returncode:
        raise WeaklocError(f"Slurm does not answer: {done.stderr.strip()}")
    return [Partition.parse(line) for line in done.stdout.split()]
