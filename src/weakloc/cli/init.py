"""`weakloc init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if it does not exist.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that you have changed.")] = False,
) -> None:
    """Make a working folder, in which `snakemake demo` runs."""
    from weakloc import shipped

    written = shipped.init(folder, overwrite)
    print(f"Wrote {len(written)} files. Next:\n  cd {shlex.quote(str(folder))}\n  snakemake demo")
