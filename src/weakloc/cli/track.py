"""`weakloc track`."""

from typing import Annotated

import typer


def track(
    datasets: Annotated[bool, typer.Option("--datasets", help="Real datasets too. Only for a private remote.")] = False,
) -> None:
    """Add new results to DVC, ready for `git commit` and `dvc push`."""
    from weakloc.housekeeping import track

    track.track(track.shareable(datasets))
