"""`weakloc fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from weakloc.errors import WeaklocError, raise_all


def fit(
    photos: Annotated[
        Path, typer.Argument(metavar="PHOTOS", help="Class folders, a CSV of labels, or a VOC or COCO dataset.")
    ],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    recipe: Annotated[str, typer.Option(help="Any recipe in config/recipes, such as cam or ts_cam.")] = "weakloc",
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change the recipe: train.epochs=20.")
    ] = None,
    scale: Annotated[str, typer.Option(help="The recipe's size: small suits a CPU, and paper a GPU.")] = "small",
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = 0,
    splits: Annotated[
        list[str] | None,
        typer.Option(
            "--split", metavar="NAME", help="Train on this split, or on all. Default: train, if there is one."
        ),
    ] = None,
    images: Annotated[Path | None, typer.Option(help="The photos' folder, unless they lie by their labels.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="Default: a working folder's config, else the shipped one.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace MODEL if it exists.")] = False,
) -> None:
    """Train on your photos' labels. Needs no box. If it is stopped, the same command carries on."""
    from weakloc.photos import fitting
    from weakloc.photos.console import show_log

    show_log()
    choice = fitting.choose(recipe, dict(map(_change, changes or [])), scale, seed, config)
    collection = fitting.read(photos, images, splits or [])
    problems = fitting.make_model(collection, choice, out, overwrite, fitting.in_this_process)
    raise_all("the model was trained without these photos", problems)


def _change(text: str) -> tuple[str, Any]:
    from ruamel.yaml import YAML, YAMLError

    key, equals, value = text.partition("=")
    if not equals:
        raise WeaklocError(f"--set takes KEY=VALUE, such as train.epochs=20, not '{text}'")
    try:
        return key.strip(), YAML(typ="safe").load(value)
    except YAMLError as error:
        raise WeaklocError(f"--set {text}: {error}") from error
