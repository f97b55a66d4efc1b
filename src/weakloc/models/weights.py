"""Pretrained weights: fetched once where there is a network, then loaded strictly from a file."""

from pathlib import Path
from typing import Any

import timm
from safetensors import SafetensorError, safe_open
from torch import nn

from weakloc import storage
from weakloc.errors import WeaklocError, unknown
from weakloc.models import classic  # noqa: F401 (it registers networks with timm)
from weakloc.plan.jobs import WeightsJob


def fetch(job: WeightsJob) -> None:
    _check_name(job.backbone)
    try:
        model = timm.create_model(job.backbone, pretrained=True)
    except Exception as error:  # the hub's client has many kinds
        raise WeaklocError(
            f"cannot fetch the pretrained weights of {job.backbone}: {error}\n"
            "Without a network, give the path of a safetensors file as the recipe's `weights`"
        ) from error
    arrays = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    storage.save(job.output, "weights", arrays, {"backbone": job.backbone})


def create(name: str, weights: Path | None, **options: Any) -> Any:
    """A timm model, with every one of its parameters from `weights`, or with random ones."""
    _check_name(name)
    try:
        if weights is None:
            return timm.create_model(name, **options)
        with safe_open(weights, "numpy"):  # timm would unpickle any other kind of file
            pass
        if weights.suffix != ".safetensors":
            raise WeaklocError(f"{weights}: the name of a weights file must end in .safetensors")
        source = {"file": str(weights), "custom_load": False}
        model: nn.Module = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)
    except (SafetensorError, OSError, RuntimeError, TypeError, AssertionError, KeyError) as error:
        origin = f" from {weights}" if weights else ""
        raise WeaklocError(
            f"cannot build {name}{origin}{f' with {options}' if options else ''}: {error!r:.600}"
        ) from error
    return model


def own_classifier(name: str, weights: Path | None, width: int, classes: int) -> nn.Linear:
    """The backbone's last layer. With random weights it has no classes to keep, and takes the dataset's."""
    head = create(name, weights, **({} if weights else {"num_classes": classes})).get_classifier()
    if not isinstance(head, nn.Linear) or head.in_features != width:
        raise WeaklocError(f"pretrained_head: the classifier of {name} is not a linear layer on these {width} features")
    if (known := head.out_features) != classes:
        raise WeaklocError(f"pretrained_head: {name} classifies {known} classes, but the dataset has {classes}")
    return head


def _check_name(name: str) -> None:
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        similar = timm.list_models(f"{architecture[:4]}*") or sorted({m.split("_")[0] for m in timm.list_models()})
        raise WeaklocError(f"{unknown('backbone', architecture, similar)}, and the rest of timm.list_models()")
    if tag and name not in (tagged := timm.list_pretrained(f"{architecture}.*")):
        raise unknown("backbone", name, tagged)
