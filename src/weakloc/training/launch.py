"""Starts a job's processes, and keeps a training going across Slurm's time limits."""

import logging
import os
import subprocess
from collections.abc import Callable
from typing import TypeVar

import torch
from filelock import FileLock, Timeout

from weakloc.errors import WeaklocError
from weakloc.localization.extract import extract
from weakloc.parallel import CORE_VARIABLES, cores
from weakloc.plan.job import Job
from weakloc.plan.jobs import MapsJob, TrainJob
from weakloc.plan.shares import most_processes
from weakloc.training import device, group, loop, state

log = logging.getLogger(__name__)
SharedJob = TypeVar("SharedJob", TrainJob, MapsJob)


def train(job: TrainJob) -> None:
    if group.is_launched():
        return loop.train(job)
    if job.scale == "paper" and job.recipe.train:
        device.check_granted_gpus()
    batch = job.recipe.train.batch if job.recipe.train else 1
    job.unfinished.parent.mkdir(parents=True, exist_ok=True)
    try:
        # Jobs outlive a killed Snakemake, and the next one knows nothing of them.
        with FileLock(job.unfinished.with_suffix(".lock"), timeout=0):
            began = state.saved_step(job.unfinished)
            try:
                _run(loop.train, job, most_processes(batch, _processes(job.recipe.resources.gpus)))
            except loop.Interrupted:
                if state.saved_step(job.unfinished) > began:
                    _requeue()
                raise
    except Timeout as error:
        raise WeaklocError(f"{job.name} is being trained by another process. Wait for it, or stop it") from error


def extract_maps(job: MapsJob) -> None:
    _run(extract, job, 1 if group.is_launched() else _processes(job.gpus))


def _processes(most_gpus: int) -> int:
    """One for each GPU, unless WEAKLOC_PROCESSES says how many."""
    asked = os.environ.get("WEAKLOC_PROCESSES")
    gpus = torch.cuda.device_count() if device.kind() == "cuda" else 0
    if not asked:
        return max(1, min(most_gpus, gpus))
    if not asked.isdecimal() or not 0 < int(asked) <= (gpus or 64):
        raise WeaklocError(f"WEAKLOC_PROCESSES must be a number from 1 to {gpus or 64}, not '{asked}'")
    return int(asked)


def _run(work: Callable[[SharedJob], None], job: SharedJob, processes: int) -> None:
    if processes == 1:
        work(job)
    else:
        _torchrun(job, processes)


def _torchrun(job: Job, processes: int) -> None:
    from torch.distributed import run as torchrun
    from torch.distributed.elastic.multiprocessing.api import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    os.environ.update(dict.fromkeys(CORE_VARIABLES, str(max(1, cores() // processes))))
    logs = [one.baseFilename for one in logging.getLogger("weakloc").handlers if isinstance(one, logging.FileHandler)]
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
    try:
        torchrun.run(torchrun.parse_args([*options, "-m", "weakloc.step", job.description(), *logs]))
    except SignalException as error:
        raise loop.Interrupted("stopped by a signal. The same command carries on") from error
    except ChildFailedError as error:
        raise WeaklocError(f"one of {processes} processes failed. Its message is above") from error


def _requeue() -> None:
    """A job that is still running got the warning of its time limit. A cancelled one is left alone.

    Snakemake goes on waiting for a requeued job, so a run can span any number of limits without being retried.
    """
    if number := os.environ.get("WEAKLOC_REQUEUE") and os.environ.get("SLURM_JOB_ID"):
        status = subprocess.run(["squeue", "--noheader", "--format=%T", "--jobs", number], capture_output=True)
        if status.stdout.strip() == b"RUNNING":
            log.info("The time limit is near: job %s goes back in the queue", number)
            subprocess.run(["scontrol", "requeue", number])
