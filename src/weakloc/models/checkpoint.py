"""A checkpoint is a network's weights with its recipe and class names. It loads on its own."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from weakloc import storage
from weakloc.errors import WeaklocError, raise_all, within
from weakloc.methods.base import Method, Setup
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import Recipe


def build(recipe: Recipe, classes: int, weights: Path | None = None, multi_label: bool = False) -> Method:
    options = METHODS.options(recipe.method).parse(recipe.options)
    setup = Setup(classes, recipe.size, recipe.backbone, weights, multi_label)
    return METHODS.load(recipe.method).Network(options, setup)


def save(path: Path, network: Method, recipe: Recipe, classes: list[str], run: storage.Header) -> None:
    header = {
        "recipe": recipe.model_dump(mode="json"),
        "classes": classes,
        "multi_label": network.multi_label,
        "run": run,
    }
    storage.save(path, "checkpoint", to_arrays(network.state_dict()), header)


def load(path: Path) -> tuple[Method, storage.Header]:
    """The network in evaluation mode, and the header: `recipe`, `classes`, `multi_label` and `run`."""
    arrays, header = storage.load(path, "checkpoint")
    with within(path):
        network = build(Recipe.parse(header["recipe"]), len(header["classes"]), multi_label=header["multi_label"])
        try:
            network.load_state_dict(to_tensors(arrays))
        except RuntimeError as error:
            raise WeaklocError(f"the weights do not fit the method's code: {error}") from error
    return network.eval(), header


def start_from(network: Method, path: Path, skip: Sequence[str]) -> None:
    """Take over another run's weights. Each must fit, unless its module is skipped; the rest stay as they are."""
    tensors, own = to_tensors(storage.load(path, "checkpoint")[0]), network.state_dict()
    taken = {name: tensor for name, tensor in tensors.items() if not any(is_under(name, module) for module in skip)}
    problems = [
        f"skip: it has no module '{module}'" for module in skip if not any(is_under(n, module) for n in tensors)
    ]
    problems += [
        f"{name} has no place of its shape here"
        for name in taken
        if name not in own or own[name].shape != taken[name].shape
    ]
    raise_all(f"cannot start from {path}", problems)
    network.load_state_dict(taken, strict=False)


def check_code(method: str, planned: str) -> None:
    """A result must not bear the name of code that did not make it."""
    if METHODS.code(method) != planned:
        raise WeaklocError(f"the module of '{method}' was edited after this job was planned. Run the command again")


def is_under(name: str, module: str) -> bool:
    return f"{name}.".startswith(f"{module}.")


def to_arrays(tensors: Mapping[str, Tensor]) -> storage.Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: storage.Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
