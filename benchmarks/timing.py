"""What the benchmarks share: a clock, and the name of the machine."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def machine() -> str:
    from weakloc.training import device

    return device.select().describe()
