"""`weakloc locate`."""

from pathlib import Path
from typing import Annotated

import typer

from weakloc.errors import WeaklocError, raise_all


def locate(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `weakloc fit`, or a run's model.safetensors.")],
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGES", help="Photos, folders, or anything that `fit` takes.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")],
    formats: Annotated[
        list[str] | None, typer.Option("--format", metavar="csv|voc|coco|yolo", help="May be repeated. Default: csv.")
    ] = None,
    masks: Annotated[bool, typer.Option("--masks", help="Also write each photo's mask.")] = False,
    overlays: Annotated[bool, typer.Option("--overlays", help="Also draw the results on each photo.")] = False,
    copy_images: Annotated[
        bool, typer.Option("--copy-images", help="Add the photos, to make a whole dataset.")
    ] = False,
    labels: Annotated[Path | None, typer.Option(help="A file of the photos' labels, or the class of them all.")] = None,
    no_labels: Annotated[
        bool, typer.Option("--no-labels", help="Predict the labels even where they are known.")
    ] = False,
    threshold: Annotated[float | None, typer.Option(help="From 0 to 1. Lower gives larger boxes.")] = None,
    crf: Annotated[bool, typer.Option("--crf", help="Fit the masks to the photo's edges. Slower.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace results that are in DIR.")] = False,
) -> None:
    """Find boxes and masks in photos. If it is stopped, the same command carries on."""
    from weakloc.photos import writing
    from weakloc.photos.console import show_log
    from weakloc.photos.inputs import gather
    from weakloc.photos.model import load

    show_log()
    if labels and no_labels:
        raise WeaklocError("give either --labels or --no-labels")
    kinds = sorted({kind.strip().lower() for text in formats or ["csv"] for kind in text.split(",")})
    request = writing.Request(kinds, masks, overlays, copy_images, threshold, crf)
    loaded = load(model)
    inputs = gather(images, loaded.classes, labels or not no_labels)
    raise_all("these photos could not be read", writing.write(loaded, inputs, out.expanduser(), request, overwrite))
