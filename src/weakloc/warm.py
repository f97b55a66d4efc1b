"""Starts jobs from a process that has imported the libraries, which takes longer than many a job."""

import multiprocessing
import os
import sys

from weakloc import step
from weakloc.plan.job import Job

PRELOADED = ["snakemake.cli", *(kind.function.partition(":")[0] for kind in step.JOBS.values())]
NEED_TORCH = ("fetch_weights", "train", "extract_maps")


class WarmStarter:
    def __init__(self) -> None:
        self._context = multiprocessing.get_context("forkserver")
        self._is_warm = False

    def suits(self, job: Job) -> bool:
        """A table alone is not worth warming up for. On macOS, a fork cannot use the GPU."""
        return sys.platform == "linux" and (self._is_warm or job.step in NEED_TORCH)

    def run(self, job: Job, log: str, threads: int) -> int | None:
        """As `python -m weakloc.step` would, in a process of its own. Returns its exit status."""
        os.environ["OMP_NUM_THREADS"] = "1"  # so that no library starts threads before the fork
        self._context.set_forkserver_preload(PRELOADED)
        self._is_warm = True
        process = self._context.Process(target=_run, args=(job.description(), log, threads))
        process.start()
        process.join()
        return process.exitcode


def _run(description: str, log: str, threads: int) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    step.main(description, log)
