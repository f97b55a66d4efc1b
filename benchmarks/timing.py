"""What the benchmarks share: a clock, processes whose peak memory is their own, and the name of the machine."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

Result = TypeVar("Result")
UNIT = 2**20 if sys.platform == "darwin" else 2**10  # of `ru_maxrss`, to a megabyte
_held: list[Any] = []  # in a side's process


class Command(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    printed: str


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def command(*arguments: object, folder: object = ".", **variables: object) -> Command:
    """Run a program as a user would."""
    line = [sys.executable, "-P", Path(__file__).with_name("starter.py"), *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(line, cwd=str(folder), env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}")
    printed, _, last = done.stdout.rstrip().rpartition("\n")
    seconds, peak = map(float, last.split())
    return Command(seconds, peak / UNIT, printed)


class Side:
    """An object in a process of its own, since weakloc changes process-wide settings that no peer has."""

    def __init__(self, make: Callable[..., Any], *arguments: Any) -> None:
        (context := get_context("forkserver")).set_forkserver_preload(["weakloc.training.launch"])
        self._process = ProcessPoolExecutor(1, context)
        self._process.submit(_make, make, *arguments).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def call(self, method: str, *arguments: Any) -> Any:
        return self._process.submit(_call, method, *arguments).result()

    def megabytes(self) -> int:
        """The peak so far."""
        return round(self._process.submit(resource.getrusage, resource.RUSAGE_SELF).result().ru_maxrss / UNIT)


def in_turns(sides: Sequence[Side], repeats: int, method: str, *arguments: Any) -> list[float]:
    """Each side's median of what the method returns. Taking turns shares out a machine's slow spells."""
    rounds = [[side.call(method, *arguments) for side in sides] for _ in range(repeats)]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def machine() -> str:
    from weakloc.training import device

    return device.select().describe()


def heading(*columns: str) -> None:
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _make(make: Callable[..., Any], *arguments: Any) -> None:
    _held.append(make(*arguments))


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_held[0], method)(*arguments)
