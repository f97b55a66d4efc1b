"""From a recipe to its jobs: the run, its maps or masks, and their scores."""

import re
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from weakloc.errors import WeaklocError
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.contents import checksum
from weakloc.plan.data_jobs import PackJob
from weakloc.plan.dataset_schema import Dataset
from weakloc.plan.datasets import plan_pack
from weakloc.plan.fields import Scale
from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.job import Job
from weakloc.plan.jobs import Images, MapsJob, MaskScoreJob, MasksJob, ScoreJob, SubmissionJob, TrainJob, WeightsJob
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import Recipe, Scoring, Submission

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
        self._checksum = cache(checksum)  # datasets have folders in common

    def pack(self, name: str) -> PackJob:
        if name not in self._packs:
            self._packs[name], suppliers = plan_pack(
                name, self.config.dataset(name, self.scale), self.scale, self._checksum
            )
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
        weights, weights_identity = self._weights(recipe)
        code = METHODS.code(recipe.method)
        identity = digest(
            recipe.settings("dataset", "weights", "start_from", "inputs", "maps", "supervision", "resources"),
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

    def maps(self, run: TrainJob, images: Images, options: dict[str, Any], segments: bool = False) -> MapsJob:
        identity = digest(images.settings("pack"), options, REVISIONS["maps"], *["segments"] * segments)
        return self._add(
            MapsJob(
                output=self._product("maps", run, images.split, identity),
                inputs=[run.output, images.stamp],
                checkpoint=run.output,
                code=run.code,
                images=images,
                options=options,
                segments=segments,
                gpus=run.recipe.resources.gpus if self.count(images) > IMAGES_FOR_ONE_GPU else 1,
            )
        )

    def score(self, run: TrainJob, maps: MapsJob, scoring: Scoring) -> ScoreJob:
        held_out = None
        if scoring.threshold is None:
            held_out = self.maps(run, self.images(run.recipe.dataset, "held_out"), maps.options).output
        identity = digest(maps.output.name, held_out and held_out.name, scoring.settings(), REVISIONS["score"])
        return self._add(
            ScoreJob(
                output=self._product("scores", run, scoring.protocol, identity),
                inputs=[path for path in (maps.output, held_out, maps.images.stamp) if path],
                maps=maps.output,
                held_out_maps=held_out,
                scoring=scoring,
            )
        )

    def masks(self, run: TrainJob, segments: MapsJob, scoring: Scoring) -> MasksJob:
        identity = digest(segments.output.name, scoring.settings("split"), REVISIONS["masks"])
        return self._add(
            MasksJob(
                output=self._product("masks", run, segments.images.split, identity),
                inputs=[segments.output, segments.images.stamp],
                segments=segments.output,
                images=segments.images,
                scoring=scoring,
            )
        )

    def mask_score(self, run: TrainJob, masks: MasksJob) -> MaskScoreJob:
        identity = digest(masks.output.name, REVISIONS["score"])
        return self._add(
            MaskScoreJob(
                output=self._product("scores", run, masks.scoring.protocol, identity),
                inputs=[masks.output, masks.images.stamp],
                masks=masks.output,
            )
        )

    def submission(self, run: TrainJob, masks: MasksJob, submission: Submission) -> SubmissionJob:
        name = f"{run.name}.voc{submission.year}_{submission.server_split}-{digest(masks.output.name)}.tgz"
        return self._add(
            SubmissionJob(
                output=self.results / "submissions" / name,
                inputs=[masks.output, masks.images.stamp],
                masks=masks.output,
                submission=submission,
            )
        )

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
