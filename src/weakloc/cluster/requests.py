"""What each job asks of Slurm, under the names that Snakemake's Slurm plugin gives to resources."""

import math
from dataclasses import dataclass
from functools import cached_property

from weakloc.cluster.cost import Costs
from weakloc.cluster.site import Site, partitions
from weakloc.plan.data_jobs import PackJob
from weakloc.plan.job import Job
from weakloc.plan.jobs import MapsJob, TrainJob
from weakloc.plan.shares import most_processes
from weakloc.plan.targets import Plan

Request = dict[str, int | str | None]
KEYS = (
    "slurm_account",
    "qos",
    "slurm_partition",
    "gpu",
    "gpu_model",
    "nodes",
    "cpus_per_task",
    "mem_mb",
    "runtime",
    "slurm_extra",
)
START_MINUTES = 20  # for imports, and for the cache of resized images
MARGIN = 3  # a time limit is this many times the estimate
WARNING_SECONDS = 180
CPU_IMAGES_PER_MINUTE = 300  # on all of a job's cores, from a slow network file system
CPU_MEMORY_GB = 16


@dataclass(frozen=True)
class Requests:
    plan: Plan
    written: Site

    @cached_property
    def site(self) -> Site:
        return self.written.fitted(partitions())

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.plan, self.written.tflops)

    def of(self, job: Job) -> Request:
        site, cost = self.site, self.costs.of(job)
        gpus = gpus_for(job, site.gpus_per_job) if cost else 0
        minutes = MARGIN * cost.seconds / 60 / gpus if cost else self._cpu_images(job) / CPU_IMAGES_PER_MINUTE
        runtime = min(START_MINUTES + math.ceil(minutes), site.minutes_per_job)
        memory = gpus * site.memory_gb_per_gpu or min(CPU_MEMORY_GB, site.memory_gb_per_gpu)
        warning = f"--signal=TERM@{min(WARNING_SECONDS, 15 * runtime)}"
        return {
            "slurm_account": site.account,
            "qos": site.qos,
            "slurm_partition": site.gpu_partition if gpus else site.cpu_partition,
            "gpu": gpus or None,
            "gpu_model": site.gpu_type if gpus else None,
            "nodes": 1,
            "cpus_per_task": max(1, gpus) * site.cpus_per_gpu,
            "mem_mb": memory * 1024,
            "runtime": runtime,
            "slurm_extra": warning if isinstance(job, TrainJob) else None,
        }

    def _cpu_images(self, job: Job) -> int:
        if isinstance(job, PackJob):
            return sum(job.dataset.counts.values())
        images = getattr(job, "images", None)
        return self.plan.planners[job.output.parts[1]].count(images) if images else 0  # type: ignore[index]


def gpus_for(job: Job, most: int) -> int:
    if isinstance(job, TrainJob) and job.recipe.train:
        return most_processes(job.recipe.train.batch, min(most, job.recipe.resources.gpus))
    return min(most, job.gpus) if isinstance(job, MapsJob) else 1
