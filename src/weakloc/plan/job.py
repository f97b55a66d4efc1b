"""A job holds everything that its function needs. There is one kind for each arrow of the flow."""

import importlib
from pathlib import Path
from typing import ClassVar

from weakloc.plan.strict import Strict


class Job(Strict):
    step: ClassVar[str]
    function: ClassVar[str]

    output: Path  # written last and atomically, and named after what produced it: if it exists, it is current
    inputs: list[Path] = []

    def products(self) -> list[Path]:
        """The files with fixed names that `output` vouches for."""
        return []

    def run(self) -> None:
        module, _, name = self.function.partition(":")
        getattr(importlib.import_module(module), name)(self)
