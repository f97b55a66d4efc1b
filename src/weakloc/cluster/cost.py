"""How long a job holds one GPU, and on what basis that is said."""

import json
import statistics
from dataclasses import dataclass
from functools import cached_property

from weakloc.plan import layout
from weakloc.plan.job import Job
from weakloc.plan.jobs import MapsJob, TrainJob
from weakloc.plan.schema import Recipe
from weakloc.plan.targets import Plan

# Billions of multiply-adds for an image of 224 pixels, and millions of weights.
ARCHITECTURES = {
    "alexnet": (0.7, 61),
    "nin": (1.2, 8),
    "googlenet": (1.5, 7),
    "resnet18": (1.8, 12),
    "resnet34": (3.7, 22),
    "resnet50": (4.1, 26),
    "resnet101": (7.8, 45),
    "vgg16": (15.5, 138),
    "deit_tiny_patch16": (1.3, 6),
    "deit_small_patch16": (4.6, 22),
    "deit_base_patch16": (17.6, 87),
    "vit_small_patch14_dinov2": (6.1, 22),
}
OTHER = ARCHITECTURES["resnet101"]
FASTEST_LOADING = 2000  # images a second for one GPU
SHORTEST_MEASUREMENT = 20  # seconds; a shorter run is mostly start-up


def architecture(backbone: str | None) -> tuple[float, float]:
    if backbone is None:
        return 0, 0
    name = backbone.partition(".")[0]
    return ARCHITECTURES.get(name.removesuffix("_224").removesuffix("_384"), OTHER)


@dataclass(frozen=True)
class Cost:
    seconds: float
    basis: str


@dataclass(frozen=True)
class Costs:
    plan: Plan
    tflops: float

    def run_of(self, job: TrainJob | MapsJob) -> TrainJob:
        run = job if isinstance(job, TrainJob) else self.plan.job(str(job.checkpoint))
        assert isinstance(run, TrainJob)
        return run

    def images(self, job: TrainJob | MapsJob) -> int:
        return self.plan.planners[self.run_of(job).scale].count(job.images)

    def of(self, job: Job) -> Cost | None:
        """None for a job that needs no GPU."""
        if not isinstance(job, TrainJob | MapsJob) or (recipe := self.run_of(job).recipe).backbone is None:
            return None
        if isinstance(job, MapsJob):
            passes = recipe.resources.map_passes * (10 if job.ten_crop else 1)
            return self._calculated(recipe, job.options.get("size", recipe.size), self.images(job), passes)
        if recipe.train is None:
            return self._calculated(recipe, recipe.size, self.images(job), 1) if recipe.fits else None
        seen = self.images(job) * recipe.train.epochs
        if speeds := self._measured.get((recipe.method, recipe.backbone, recipe.size)):
            return Cost(seen / statistics.median(speeds), "measured throughput of like runs")
        if speed := recipe.resources.images_per_second:
            return Cost(seen / speed, "the recipe's images_per_second")
        return self._calculated(recipe, recipe.size, seen, 3)  # the backward pass costs twice the forward one

    def _calculated(self, recipe: Recipe, size: int, images: float, passes: float) -> Cost:
        operations = passes * 2 * architecture(recipe.backbone)[0] * 1e9 * (size / 224) ** 2
        seconds = images * max(operations / (self.tflops * 1e12), 1 / FASTEST_LOADING)
        return Cost(seconds, f"the backbone's operations at an assumed {self.tflops:g} TFLOP/s")

    @cached_property
    def _measured(self) -> dict[tuple[str, str | None, int], list[float]]:
        """Images a second on one GPU."""
        speeds: dict[tuple[str, str | None, int], list[float]] = {}
        for path in layout.RESULTS.glob("*/runs/*/*/run.json"):
            run = json.loads(path.read_bytes())
            if (
                run["hardware"].startswith("cuda")
                and run["images_seen"]
                and run["train_seconds"] > SHORTEST_MEASUREMENT
            ):
                key = run["recipe"]["method"], run["recipe"]["backbone"], run["recipe"]["size"]
                speeds.setdefault(key, []).append(run["images_seen"] / run["train_seconds"] / run["processes"])
        return speeds
