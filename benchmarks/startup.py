"""What users wait for before any work starts: the help, and planning. Each time is the median of three.

The datasets that cannot be downloaded are known by made-up checksums, so that every job of `all` is planned.
"""

import json
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import targets
from benchmarks.timing import command, heading, row
from weakloc import shipped
from weakloc.atomic import write_text
from weakloc.plan import layout
from weakloc.plan.config import Config

COMMANDS = {
    "weakloc --help": "help",
    "snakemake -n demo": None,
    "snakemake -n all": "plan",
    "snakemake -n all --config seeds=[0,1,2,3,4,5,6,7,8,9]": None,
    "weakloc estimate all": None,
    "dvc status": None,
}


def working_folder(folder: Path) -> None:
    shipped.init(folder)
    command("git", "init", folder=folder)


def main() -> None:
    heading("Command", "Seconds", "Peak MB")
    with TemporaryDirectory() as scratch:
        working_folder(folder := Path(scratch))
        for name in (config := Config(folder / layout.CONFIG)).datasets.files:
            checksums = dict.fromkeys(config.dataset(name, "paper").parts, "0")
            write_text(folder / layout.origin_file("paper", name), json.dumps({"checksums": checksums}))
        for line, target in COMMANDS.items():
            runs = sorted(
                command(*shlex.split(line), folder=folder, WEAKLOC_DATASETS="")
                for _ in range(1 if "seeds" in line else 3)
            )
            seconds, megabytes, _ = runs[len(runs) // 2]
            row(f"`{line}`", f"{seconds:.2f}", round(megabytes))
            if target:
                targets.note(target, seconds)


if __name__ == "__main__":
    main()
