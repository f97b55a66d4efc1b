"""From labelled photos to a model file."""

import contextlib
import importlib
import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import weakloc
from weakloc import shipped
from weakloc.atomic import write_text
from weakloc.data.own import layouts
from weakloc.data.own.collection import Collection, folded, split_named
from weakloc.data.own.files import absolute
from weakloc.data.pack import write_pack
from weakloc.data.prepare import prepare
from weakloc.errors import WeaklocError, raise_all, unknown
from weakloc.parallel import ordered_map
from weakloc.photos import runs
from weakloc.photos.inputs import PathLike
from weakloc.photos.paths import model_file
from weakloc.photos.scratch import fingerprint, held
from weakloc.plan import layout
from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.jobs import Images
from weakloc.progress import progress

if TYPE_CHECKING:
    from weakloc.photos.model import Model

log = logging.getLogger(__name__)
TITLE, LEFT_OUT = "your photos", "left-out.json"
CLASSES_SHOWN = 12


def fit(
    photos: PathLike,
    out: PathLike,
    *,
    recipe: str = "weakloc",
    changes: Mapping[str, Any] | None = None,
    scale: str = "small",
    seed: int = 0,
    splits: str | Sequence[str] = (),
    images: PathLike | None = None,
    config: PathLike | None = None,
    overwrite: bool = False,
) -> "Model":
    """Train on labelled photos, write the model to `out` and return it. docs/own-photos.md explains the arguments."""
    choice = choose(recipe, changes or {}, scale, seed, config)
    collection = read(photos, images, [splits] if isinstance(splits, str) else splits)
    make_model(collection, choice, Path(out), overwrite, in_new_process)
    return weakloc.load(out)


def choose(recipe: str, changes: Mapping[str, Any], scale: str, seed: int, config: PathLike | None) -> runs.Choice:
    """The keys of `changes` may be dotted. A working folder's own configuration comes before the shipped one."""
    if config is None:
        config = layout.CONFIG if (layout.CONFIG / "tables").is_dir() else shipped.ROOT / layout.CONFIG
    tree: dict[str, Any] = {}
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        branch = tree
        for parent in parents:
            below = branch.get(parent)
            branch[parent] = dict(below) if isinstance(below, dict) else {}
            branch = branch[parent]
        branch[key] = value
    if seed < 0:
        raise WeaklocError(f"the seed must not be negative, but is {seed}")
    choice = runs.Choice.parse(
        {"config": absolute(config), "scale": scale, "recipe": recipe, "changes": tree, "seed": seed}
    )
    weights = choice.resolved()[1].weights
    if weights in ("pretrained", "random"):
        return choice
    return choice.model_copy(update={"changes": tree | {"weights": str(absolute(weights))}})


def read(photos: PathLike, images: PathLike | None, splits: Sequence[str]) -> Collection:
    """The photos of those splits. Unless some are asked for: those of `train` if there is one, else all."""
    if images is not None and not absolute(images).is_dir():
        raise WeaklocError(f"{images}: no such folder")
    collection = layouts.read(Path(photos), None if images is None else absolute(images))
    present = {photo.split for photo in collection.photos}
    wanted = (
        {split_named(name) or folded(name) for name in splits} or {"train"} & present or present - {"test"} or present
    )
    for name in wanted - present - {"all"}:
        raise unknown("split", name, {*present, "all"} - {""})
    if "all" in wanted or wanted == present:
        return collection
    chosen = collection.only(photo for photo in collection.photos if photo.split in wanted)
    log.info(
        "Leaving out %d photos of other splits. `--split all` takes them too",
        len(collection.photos) - len(chosen.photos),
    )
    return chosen


def make_model(
    collection: Collection, choice: runs.Choice, out: Path, overwrite: bool, build: Callable[[Path], None]
) -> list[str]:
    """Returns what is wrong with each photo that was left out. `build` runs `runs.build` in a folder."""
    out = absolute(model_file(out))
    _check_free(out, overwrite)
    _check_learnable(collection)
    log.info("%s", _summary(collection))
    scratch = out.with_name(f".{out.name}.unfinished")
    with held(scratch):
        try:
            order, problems = _packed(collection, choice, scratch)
            write_text(scratch / runs.ORDER, order.model_dump_json())
            build(scratch)
        except WeaklocError:
            if not any((scratch / layout.RESULTS).rglob("*.safetensors")):  # there is nothing to carry on from
                shutil.rmtree(scratch)
            raise
        _check_free(out, overwrite)
        (scratch / runs.MODEL).replace(out)
        shutil.rmtree(scratch)
    log.info("Wrote %s", out)
    return problems


def in_this_process(folder: Path) -> None:
    with contextlib.chdir(folder):
        runs.build()


def in_new_process(folder: Path) -> None:
    """Leaves the caller's current folder, signal handlers and random numbers alone."""
    (folder / runs.FAILURE).unlink(missing_ok=True)
    command = [sys.executable, "-m", runs.__name__, str(log.getEffectiveLevel())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(absolute(path)) for path in sys.path)}
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            importlib.import_module("weakloc.photos.model")  # `fit` needs it next, and it takes seconds
            process.wait()
        except KeyboardInterrupt:
            process.terminate()  # it saves its state
            process.wait()
            raise
    if (folder / runs.FAILURE).exists():
        raise WeaklocError((folder / runs.FAILURE).read_text("utf-8"))
    if process.returncode:
        raise WeaklocError(f"the training ended with status {process.returncode}. The same call carries on")


def _packed(collection: Collection, choice: runs.Choice, scratch: Path) -> tuple[runs.Order, list[str]]:
    with_boxes = choice.resolved()[1].supervision != "labels"
    collection = collection.only(
        replace(photo, split="train", boxes=photo.boxes if with_boxes else ()) for photo in collection.photos
    )
    identity = digest([(fingerprint(one.path), one.labels, one.boxes) for one in collection.photos], REVISIONS["pack"])
    images = Images(pack=layout.DATA / identity, identity=identity, split="train")
    folder = scratch / images.pack
    if not (folder / LEFT_OUT).exists():
        write_text(folder / LEFT_OUT, json.dumps(_pack_readable(collection, folder, identity)))
    problems = json.loads((folder / LEFT_OUT).read_bytes())
    for problem in problems:
        log.warning("Leaving out %s", problem)
    return runs.Order(choice=choice, images=images, count=len(collection.photos) - len(problems)), problems


def _pack_readable(collection: Collection, folder: Path, identity: str) -> list[str]:
    """Returns the problems. Most folders have none, and are then read only once."""
    listing = collection.listing()
    with contextlib.suppress(WeaklocError):
        write_pack(listing, folder, TITLE, identity)
        return []
    checked = ordered_map(partial(prepare, replace(listing, longest_side=None)), listing.records)
    problems = [
        one if isinstance(one, str) else ""
        for one in progress(checked, label="Finding the bad files", total=len(listing.records))
    ]
    readable = collection.only(photo for photo, problem in zip(collection.photos, problems, strict=True) if not problem)
    problems = list(filter(None, problems))
    _check_learnable(readable, problems)
    write_pack(readable.listing(), folder, TITLE, identity)
    return problems


def _check_learnable(collection: Collection, problems: Sequence[str] = ()) -> None:
    """A class is learnt from the contrast between photos with it and photos without."""
    if len({photo.labels for photo in collection.photos}) < 2:
        raise_all(f"{collection.origin}: too few photos can be read", problems)
        has = (
            f"every photo has the same labels ({', '.join(collection.classes)})" if collection.classes else "no labels"
        )
        raise WeaklocError(f"{collection.origin}: {has}. It takes two classes, or photos with and without one class")


def _check_free(out: Path, overwrite: bool) -> None:
    if os.path.lexists(out) and not overwrite:
        raise WeaklocError(f"{out} exists. Choose another --out, or add --overwrite")


def _summary(collection: Collection) -> str:
    counts = collection.counts()
    parts = [f"{name} ({counts[name]:,})" for name in collection.classes[:CLASSES_SHOWN]]
    parts += [f"{len(counts) - CLASSES_SHOWN:,} more classes"] * (len(counts) > CLASSES_SHOWN)
    if empty := sum(not photo.labels for photo in collection.photos):
        parts.append(f"and {empty:,} photos with none of them")
    return f"Found {len(collection.photos):,} photos, labelled by {collection.origin}: {', '.join(parts)}"
