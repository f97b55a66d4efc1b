"""What targets will do and need, before any of it starts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from weakloc.cluster.cost import Costs, architecture
from weakloc.cluster.requests import gpus_for
from weakloc.cluster.site import Site
from weakloc.data.resized import most_cached_bytes
from weakloc.plan.data_jobs import DownloadJob, PackJob
from weakloc.plan.job import Job
from weakloc.plan.jobs import MapsJob, TrainJob, WeightsJob
from weakloc.plan.targets import Plan

MAP_BYTES = 6 * 14 * 14 * 4  # for an image: a present class and the five best
IMAGE_BYTES = 120_000  # a typical JPEG of these datasets


def describe(plan: Plan, site: Site, targets: Sequence[str]) -> Iterator[str]:
    """The lines of the estimate."""
    jobs, costs = plan.pending(*targets), Costs(plan, site.tflops)
    yield from filter(None, map(plan.left_out, targets))
    if not jobs:
        yield "Nothing to do."
        return
    hours: dict[str, float] = defaultdict(float)
    for job in jobs:
        if cost := costs.of(job):
            hours[cost.basis] += cost.seconds / 3600

    if runs := [(job, cost) for job in jobs if isinstance(job, TrainJob) and (cost := costs.of(job))]:
        yield f"Runs to train: {len(runs)}\n  GPU hours  GPUs  Run"
        for run, cost in runs:
            resumes = "  (resumes)" * run.unfinished.exists()
            yield f"  {cost.seconds / 3600:9.2f}  {gpus_for(run, site.gpus_per_job):4}  {run.name}{resumes}"
    if packs := [job for job in jobs if isinstance(job, PackJob)]:
        yield f"Datasets to prepare: {len(packs)}"
        yield from (f"  {pack.dataset.title}" for pack in packs)
    yield "Jobs: " + ", ".join(f"{count} {step}" for step, count in Counter(job.step for job in jobs).items())

    disk: dict[str, float] = defaultdict(float)
    for job in jobs:
        for use, size in _bytes(job, costs):
            disk[use] += size
    disk["the disposable cache"] = sum(
        dict(_cached(job, costs) for job in jobs if isinstance(job, TrainJob | MapsJob)).values()
    )
    yield f"Disk: about {sum(disk.values()) / 1e9:,.1f} GB"
    yield from (f"  {size / 1e9:9,.1f} GB for {use}" for use, size in disk.items() if size)
    yield f"GPU hours: about {sum(hours.values()):,.1f}"
    yield from (f"  {spent:9,.1f} from {basis}" for basis, spent in hours.items())


def _bytes(job: Job, costs: Costs) -> Iterator[tuple[str, float]]:
    if isinstance(job, DownloadJob):
        yield "downloads", job.archive.expected_bytes
    elif isinstance(job, PackJob):
        largest = max(job.dataset.counts.values(), default=0)
        sizes = [part.archive.expected_bytes for part in job.dataset.published.values()]
        yield "packed datasets", sum(sizes) if job.output.parts[1] == "paper" else 2 * largest * IMAGE_BYTES
    elif isinstance(job, WeightsJob):
        yield "pretrained weights", 4e6 * architecture(job.backbone)[1]
    elif isinstance(job, TrainJob):
        yield "checkpoints", 4e6 * architecture(job.recipe.backbone)[1]
    elif isinstance(job, MapsJob):
        classes = costs.plan.planners[costs.run_of(job).scale].dataset_of(job.images).counts.get("classes", 0)
        yield "maps", costs.images(job) * (MAP_BYTES + 4 * classes)


def _cached(job: TrainJob | MapsJob, costs: Costs) -> tuple[tuple[str, int], int]:
    """Jobs on the same images at the same size share one cache."""
    recipe = costs.run_of(job).recipe
    side = recipe.train.augment.resize if isinstance(job, TrainJob) and recipe.train else recipe.size
    size = costs.images(job) * side * side * 3
    return (job.images.model_dump_json(), side), size * (size <= most_cached_bytes())
