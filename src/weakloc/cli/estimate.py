"""`weakloc estimate`."""

from typing import Annotated

import typer


def estimate(
    targets: Annotated[list[str], typer.Argument(help="As for snakemake: all, small, paper_trt_1 and so on.")],
    seed: Annotated[list[int] | None, typer.Option(help="Instead of the configured seeds. Repeat it.")] = None,
) -> None:
    """Show what targets still need: runs, datasets, disk and GPU hours."""
    from weakloc.cluster.estimate import describe
    from weakloc.cluster.site import Site
    from weakloc.plan.targets import Plan

    print(*describe(Plan({"seeds": seed} if seed else None), Site.read(), targets), sep="\n")
