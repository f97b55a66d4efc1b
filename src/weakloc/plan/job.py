"""A job holds everything that its function needs. There is one kind for each arrow of the flow."""

import importlib
import json
from pathlib import Path
from typing import ClassVar

from weakloc.atomic import write_text
from weakloc.plan import layout
from weakloc.plan.identity import digest
from weakloc.plan.strict import Strict


class Job(Strict):
    step: ClassVar[str]
    function: ClassVar[str]

    output: Path  # written last and atomically, and named after what produced it: if it exists, it is current
    inputs: list[Path] = []

    def products(self) -> list[Path]:
        """The files with fixed names that `output` vouches for."""
        return []

    def description(self) -> str:
        """The file that `python -m weakloc.step` takes. Jobs can be too long for a command line."""
        description = {"step": self.step, "job": self.model_dump(mode="json")}
        path = layout.JOBS / f"{self.step}-{digest(description)}.json"
        if not path.exists():
            write_text(path, json.dumps(description, indent=1))
        return str(path)

    def run(self) -> None:
        module, _, name = self.function.partition(":")
        getattr(importlib.import_module(module), name)(self)
