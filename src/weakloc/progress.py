"""Progress that suits a terminal and a log file alike."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None = None, *, label: str, **options: Any) -> "tqdm[Any]":
    """A bar that appears once the work has proved slow, and updates rarely where nobody watches."""
    seconds = 0.2 if sys.stderr.isatty() else 20
    return tqdm(items, desc=label, delay=max(seconds, 2), mininterval=seconds, maxinterval=60, **options)
