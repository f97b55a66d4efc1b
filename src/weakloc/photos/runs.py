"""Trains a recipe on packed photos, after the runs that it starts from or reads.

The jobs are the workflow's own, so their paths are relative to the current folder. That is `fit`'s scratch folder.
"""

import sys
from pathlib import Path
from typing import Any

from weakloc import storage
from weakloc.errors import WeaklocError
from weakloc.photos.console import show_log
from weakloc.plan.config import Config
from weakloc.plan.fields import Scale
from weakloc.plan.job import Job
from weakloc.plan.jobs import Images, TrainJob
from weakloc.plan.runs import RunPlanner
from weakloc.plan.schema import Recipe
from weakloc.plan.strict import Strict

DATASET = "photos"
LEAST_STEPS = 40  # a recipe's epochs are too few steps on a handful of photos
MODEL, ORDER, FAILURE = Path("model.safetensors"), Path("order.json"), Path("failure.txt")


class Choice(Strict):
    """Which recipe, from which configuration."""

    config: Path
    scale: Scale
    recipe: str
    changes: dict[str, Any]
    seed: int

    def resolved(self) -> tuple[Config, Recipe]:
        config = Config(self.config)
        config.datasets.files.setdefault(DATASET, self.config)  # a name for `when`; its data is never looked up
        recipe = config.recipe(self.recipe, self.scale, self.changes | {"dataset": DATASET})
        return config, recipe


class Order(Strict):
    choice: Choice
    images: Images
    count: int


class PhotoPlanner(RunPlanner):
    def __init__(self, config: Config, order: Order) -> None:
        super().__init__(config, order.choice.scale)
        self.order = order

    def images(self, dataset: str, role: str) -> Images:
        if dataset != DATASET:
            raise WeaklocError(
                f"at the scale {self.scale}, the recipe {self.order.choice.recipe} also trains on {dataset}, which "
                "`fit` does not fetch. Choose another --scale, or name your photos in the configuration"
            )
        return self.order.images

    def name_of(self, dataset: str) -> str:
        return dataset

    def count(self, images: Images) -> int:
        return self.order.count

    def run(self, recipe: Recipe, seed: int, depth: int = 0) -> TrainJob:
        asked = {} if depth else self.order.choice.changes.get("train") or {}
        return super().run(_for_few(recipe, self.order.count, asked), seed, depth)


def _for_few(recipe: Recipe, count: int, asked: dict[str, Any]) -> Recipe:
    """A batch no larger than the data, and a schedule stretched to `LEAST_STEPS`. What was asked for stays."""
    if not (train := recipe.train):
        return recipe
    batch = train.batch if "batch" in asked else min(train.batch, count + count % 2)
    stretch = 1 if "epochs" in asked else max(1, LEAST_STEPS / (train.epochs * max(1, count // batch)))
    times = {"epochs": train.epochs * stretch, "warmup_epochs": train.warmup_epochs * stretch}
    changes = {"batch": batch, "drops": [drop * stretch for drop in train.drops], **times}
    return recipe.model_copy(update={"train": train.model_copy(update=changes)})


def build() -> None:
    """From `ORDER` to `MODEL`. Finished jobs are not repeated."""
    order = Order.model_validate_json(ORDER.read_bytes())
    config, recipe = order.choice.resolved()
    planner = PhotoPlanner(config, order)

    def make(job: Job) -> Path:
        if not job.output.exists():
            for path in job.inputs:
                if path != order.images.stamp:
                    make(planner.jobs[path])
            job.run()
        return job.output

    arrays, header = storage.load(make(planner.run(recipe, order.choice.seed)), "checkpoint")
    header["recipe"]["maps"] = recipe.maps  # a run leaves its test-time choices to the plan; a model carries them
    storage.save(MODEL, "checkpoint", arrays, header)


if __name__ == "__main__":
    show_log(int(sys.argv[1]))
    try:
        build()
    except WeaklocError as error:
        FAILURE.write_text(str(error), "utf-8", "backslashreplace")
        sys.exit(1)
