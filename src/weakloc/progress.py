"""Progress that suits a terminal and a log file alike."""

import os
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def is_first_process() -> bool:
    """Of the processes that share a job, only the first reports."""
    return os.environ.get("LOCAL_RANK", "0") == "0"


def progress(items: Iterable[Any] | None = None, *, label: str, **options: Any) -> "tqdm[Any]":
    """A bar that appears once the work has proved slow, and updates rarely where nobody watches."""
    seconds = 0.2 if sys.stderr.isatty() else 20
    options.setdefault("disable", not is_first_process())
    return tqdm(items, desc=label, delay=max(seconds, 2), mininterval=seconds, maxinterval=60, **options)
