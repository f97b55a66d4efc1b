"""`weakloc datasets`."""

from typing import Annotated

import typer


def datasets(
    names: Annotated[list[str] | None, typer.Argument(help="Entries of config/datasets. All, unless given.")] = None,
    scale: Annotated[str, typer.Option(help="demo, small or paper.")] = "paper",
) -> None:
    """List each dataset's size and state, and what must be fetched by hand. Downloads nothing."""
    from weakloc.data.inventory import describe

    print(*describe(names or [], scale), sep="\n")
