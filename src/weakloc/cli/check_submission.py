"""`weakloc check-submission`."""

import json
from pathlib import Path
from typing import Annotated

import typer


def check_submission(
    archive: Annotated[Path, typer.Argument(help="A .tgz for the VOC server, or ILSVRC's localization file.")],
    datasets: Annotated[
        Path | None, typer.Option(help="The folder that holds VOCdevkit or ILSVRC. Default: WEAKLOC_DATASETS.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Find what an evaluation server would reject, and say why. The exit status is 1 if there is a problem."""
    from weakloc.export.check import check

    report = check(archive, datasets)
    print(json.dumps(report.as_dict()) if as_json else report)
    if report.problems:
        raise typer.Exit(1)
