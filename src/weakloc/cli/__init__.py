"""The `weakloc` command. Each subcommand imports what it needs, so that `--help` is instant."""

from typing import Annotated

import typer

from weakloc import __version__
from weakloc.cli import check_submission, datasets, estimate, evaluate, fit, init, locate, prune, track
from weakloc.errors import exit_on_error

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Boxes and masks from image-level labels alone."""


for command in (
    init.init,
    fit.fit,
    locate.locate,
    datasets.datasets,
    evaluate.evaluate,
    check_submission.check_submission,
    estimate.estimate,
    prune.prune,
    track.track,
):
    app.command()(command)


def main() -> None:
    with exit_on_error():
        app()
