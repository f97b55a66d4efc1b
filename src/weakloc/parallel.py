"""Work spread over the cores that this process was given."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
CORE_VARIABLES = ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS")


def cores() -> int:
    """Slurm's grant, else Snakemake's (it sets OMP_NUM_THREADS), else all that the process may use."""
    for variable in CORE_VARIABLES:
        if (value := os.environ.get(variable, "")).isdigit() and int(value) > 0:
            return int(value)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads. It runs only a little ahead of its consumer, so memory stays flat.

    Threads suffice because Pillow, OpenCV, NumPy, hashlib and our Numba kernels release the GIL.
    """
    workers = workers or cores()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
