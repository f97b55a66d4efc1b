"""From a recipe to its jobs: the run, its maps and its cues."""

import re
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from weakloc.errors import Unavailable, WeaklocError
from weakloc.plan import layout
from weakloc.plan.config import Config, joined_supervision
from weakloc.plan.contents import checksum
from weakloc.plan.data_jobs import PackJob
from weakloc.plan.dataset_schema import Dataset, DerivedPart
from weakloc.plan.datasets import plan_pack
from weakloc.plan.fields import Scale
from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.job import Job
from weakloc.plan.jobs import (
    CuesJob,
    Images,
    MapsJob,
    TrainJob,
    WeightsJob,
)
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import Recipe, RunReference

AnyJob = TypeVar("AnyJob", bound=Job)
MOST_NESTED_RUNS = 16
IMAGES_FOR_ONE_GPU = 100_000  # for fewer maps, more GPUs are not worth their wait in a queue
UNCOUNTED_IMAGES = 1000  # assumed of a dataset without `counts`


class RunPlanner:
    def __init__(self, config: Config, scale: Scale) -> None:
        self.config, self.scale = config, scale
        self.results = layout.RESULTS / scale
        self.jobs: dict[Path, Job] = {}
        self._packs: dict[str, PackJob] = {}
        self._deriving: set[str] = set()
        self._checksum = cache(checksum)  # datasets have folders in common

    def pack(self, name: str) -> PackJob:
        if name not in self._packs:
            if name in self._deriving:
                raise WeaklocError(f"the dataset {name} is derived from itself")
            dataset = self.config.dataset(name, self.scale)
            self._deriving.add(name)
            try:
                derived = {key: self._supplier(part) for key, part in dataset.derived.items()}
                self._packs[name], suppliers = plan_pack(name, dataset, self.scale, self._checksum, derived)
            except Unavailable as advice:
                advice.dataset = advice.dataset or name
                raise
            finally:
                self._deriving.remove(name)
            for job in (*suppliers, self._packs[name]):
                self._add(job)
        return self._packs[name]

    def images(self, dataset: str, role: str) -> Images:
        """The images in the role `train`, `test` or `held_out`."""
        pack = self.pack(dataset)
        splits = pack.dataset.splits
        split = getattr(splits, role)
        limit = None if split else splits.held_out_images
        return Images(pack=pack.output.parent, identity=pack.identity, split=split or splits.train, limit=limit)

    def name_of(self, dataset: str) -> str:
        """Entries that share a pack share their runs too."""
        return self.pack(dataset).dataset.shares or dataset

    def dataset_of(self, images: Images) -> Dataset:
        pack = self.jobs[images.stamp]
        assert isinstance(pack, PackJob)
        return pack.dataset

    def count(self, images: Images) -> int:
        """How many there are, as far as the configuration knows."""
        count = self.dataset_of(images).counts.get(images.split, UNCOUNTED_IMAGES)
        return min(count, images.limit or count)

    def run(self, recipe: Recipe, seed: int, depth: int = 0) -> TrainJob:
        if depth > MOST_NESTED_RUNS:
            raise WeaklocError(f"the runs that '{recipe.method}' starts from or reads go in a circle")
        images = self.images(recipe.dataset, "train")
        start_from, reads = None, {}
        if recipe.start_from:
            start_from = self.run(self.config.referenced(recipe.start_from, recipe, self.scale), seed, depth + 1).output
        for key, reference in recipe.inputs.items():
            other = self.config.referenced(reference, recipe, self.scale)
            run = self.run(other, seed, depth + 1)
            reads[key] = self.maps(run, images, other.maps).output if reference.reads == "maps" else run.output
        if recipe.cues:
            reads["cues"] = self.cues(recipe, seed, images, depth)[1].output
        weights, weights_identity = self._weights(recipe)
        code = METHODS.code(recipe.method)
        identity = digest(
            recipe.settings("dataset", "weights", "start_from", "inputs", "cues", "maps", "supervision", "resources"),
            seed,
            images.settings("pack"),
            weights_identity,
            recipe.start_from and start_from and [start_from.parent.name, recipe.start_from.skip],
            {key: path.parts[3:] for key, path in reads.items()},
            code,
            REVISIONS["train"],
        )
        seeded = f"s{seed}" * recipe.is_seeded
        data = self.name_of(recipe.dataset)
        name = "-".join(filter(None, [recipe.method, _slug(recipe.backbone), data, seeded, identity]))
        fetched = [weights] if weights in self.jobs else []
        return self._add(
            TrainJob(
                output=self.results / "runs" / recipe.method / name / "model.safetensors",
                inputs=[path for path in (images.stamp, *fetched, start_from, *reads.values()) if path],
                name=name,
                scale=self.scale,
                recipe=recipe.model_copy(update={"maps": {}}),
                seed=seed,
                code=code,
                images=images,
                weights=weights,
                start_from=start_from,
                reads=reads,
            )
        )

    def maps(
        self,
        run: TrainJob,
        images: Images,
        options: dict[str, Any],
        segments: bool = False,
        ten_crop: bool = False,
        any_classes: bool = False,
    ) -> MapsJob:
        ways = ["segments"] * segments + ["ten_crop"] * ten_crop + ["any_classes"] * any_classes
        identity = digest(images.settings("pack"), options, REVISIONS["maps"], *ways)
        return self._add(
            MapsJob(
                output=self._product("maps", run, images.split, identity),
                inputs=[run.output, images.stamp],
                checkpoint=run.output,
                code=run.code,
                images=images,
                options=options,
                segments=segments,
                ten_crop=ten_crop,
                any_classes=any_classes,
                gpus=run.recipe.resources.gpus if self.count(images) > IMAGES_FOR_ONE_GPU else 1,
            )
        )

    def cues(self, recipe: Recipe, seed: int, images: Images, depth: int = 0) -> tuple[TrainJob, CuesJob]:
        """The run that gives the foreground, and the cues of these images."""
        if not (cues := recipe.cues):
            raise WeaklocError(f"the recipe of '{recipe.method}' has no `cues` to score")

        def maps(reference: RunReference, any_classes: bool) -> tuple[TrainJob, Path]:
            other = self.config.referenced(reference, recipe, self.scale)
            run = self.run(other, seed, depth + 1)
            return run, self.maps(run, images, other.maps, any_classes=any_classes).output

        run, foreground = maps(cues.foreground, False)
        if cues.background:
            background = maps(cues.background, True)[1]
        elif not (background := Path(cues.saliency_folder or "").expanduser()).is_dir():
            raise WeaklocError(f"cues.saliency_folder: '{background}' is not a folder")
        salient = background.name if cues.background else self._checksum(background, "sha256")
        settings = cues.settings("foreground", "background", "saliency_folder")
        identity = digest(foreground.name, salient, settings, REVISIONS["cues"])
        job = CuesJob(
            output=self._product("cues", run, images.split, identity),
            inputs=[path for path in (foreground, background, images.stamp) if path in self.jobs],
            foreground=foreground,
            background=background,
            images=images,
            cues=cues,
        )
        return run, self._add(job)

    def supervision(self, recipe: Recipe) -> str:
        """What the recipe uses, and what every run behind it used."""
        cues = [recipe.cues.foreground, recipe.cues.background] if recipe.cues else []
        references = filter(None, [recipe.start_from, *recipe.inputs.values(), *cues])
        behind = [self.supervision(self.config.referenced(one, recipe, self.scale)) for one in references]
        outside = "outside saliency maps" if recipe.cues and recipe.cues.saliency_folder else ""
        return joined_supervision(recipe.supervision, *behind, outside)

    def _supplier(self, part: DerivedPart) -> Job:
        if part.recipe is None:
            return self.pack(part.dataset)
        recipe = self.config.recipe(part.recipe, self.scale, {"dataset": part.dataset})
        return self.maps(self.run(recipe, 0), self.images(part.dataset, part.role), recipe.maps)

    def _product(self, kind: str, run: TrainJob, label: str, identity: str) -> Path:
        return self.results / kind / run.recipe.method / f"{run.name}.{_slug(label)}-{identity}.safetensors"

    def _weights(self, recipe: Recipe) -> tuple[Path | None, str]:
        """The file of a backbone's starting weights, and what identifies them."""
        if recipe.backbone is None or recipe.weights == "random":
            return None, "random"
        if recipe.weights == "pretrained":
            output = layout.WEIGHTS / f"{_slug(recipe.backbone)}.safetensors"
            return self._add(WeightsJob(output=output, backbone=recipe.backbone)).output, "pretrained"
        if not (path := Path(recipe.weights).expanduser()).is_file():
            raise WeaklocError(f"weights: '{path}' is not a file. Valid: pretrained, random, or a file's path")
        return path, checksum(path)

    def _add(self, job: AnyJob) -> AnyJob:
        self.jobs[job.output] = job
        return job


def _slug(text: str | None) -> str:
    return re.sub(r"[^\w.]+", "_", text or "", flags=re.ASCII)
