"""`weakloc prune`."""

from typing import Annotated

import typer


def prune(delete: Annotated[bool, typer.Option("--delete", help="Remove them, with their DVC files.")] = False) -> None:
    """List the runs, maps, masks and scores that no table uses."""
    from weakloc.housekeeping import unused

    sizes = {path: unused.size(path) for path in unused.unused()}
    for path, size in sizes.items():
        print(f"{size / 1e6:9,.1f} MB  {path}")
    total = f"{len(sizes)} unused results, {sum(sizes.values()) / 1e6:,.1f} MB"
    if not sizes:
        print("Every stored result is in use.")
    elif delete:
        for path in filter(lambda path: path.exists(), sizes):
            unused.remove(path)
        print(f"Removed {total}.")
    else:
        print(f"{total}. To remove them: weakloc prune --delete")
