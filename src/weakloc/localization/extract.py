"""Runs a checkpoint over a split and stores its maps."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from weakloc import storage
from weakloc.data.loading import plain_batches
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.localization.maps import BEST_CLASSES, Maps
from weakloc.methods.base import Method
from weakloc.models import checkpoint
from weakloc.plan.jobs import MapsJob
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings
from weakloc.progress import progress
from weakloc.training import device

CACHED_IMAGES = 20_000  # beyond this, one pass does not repay the disk that a cache takes


def extract(job: MapsJob) -> None:
    hardware = device.select()
    network, header = checkpoint.load(job.checkpoint)
    recipe = header["recipe"]
    checkpoint.check_code(recipe["method"], job.code)
    options: Any = METHODS.options(recipe["method"], "MapOptions", MapSettings).parse(job.options)
    pack, rows = open_images(job.images)
    if pack.classes != header["classes"]:
        raise WeaklocError(f"{job.checkpoint} was trained on other classes than those of {pack.title}")
    side = options.size or recipe["size"]
    images = ResizedImages(pack, rows, side) if len(rows) <= CACHED_IMAGES else ResizedImages(pack, rows, side, None)
    # On a CPU, small batches stay in the processor's cache.
    batch = 8 if hardware.device.type == "cpu" else 64
    described = {"run": header["run"], "images": job.images.model_dump(mode="json"), "options": job.options}
    extract_maps(hardware.place(network), images, options, batch, hardware.device, described).save(job.output)


def extract_maps(
    network: Method, images: ResizedImages, options: Any, batch: int, on: torch.device, header: storage.Header
) -> Maps:
    """In fp32, so that a score does not depend on whether the hardware has bf16."""
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    stored = 0
    network.eval()
    with torch.no_grad(), progress(label="Extracting maps", total=len(images)) as bar:
        for pixels, present in plain_batches(images, batch, on):
            prediction = network.predict(network.normalize(pixels), options)
            classes, wanted = _classes_to_keep(present, prediction.logits)
            maps = prediction.maps(classes).detach().float()
            slots = torch.arange(maps.shape[0] * maps.shape[1], device=on).view(maps.shape[:2]).expand_as(classes)
            used, entries = slots[wanted].unique(return_inverse=True)
            found = {"counts": wanted.sum(1), "classes": classes[wanted], "slots": entries + stored}
            found["maps"] = maps.flatten(0, 1)[used]
            if prediction.logits is not None:
                found["logits"] = prediction.logits.detach().float()
            for name, tensor in found.items():
                parts[name].append(tensor.cpu().numpy())
            stored += len(used)
            bar.update(len(pixels))
    arrays = {name: np.concatenate(pieces) for name, pieces in parts.items()}
    starts = np.concatenate([[0], arrays.pop("counts").cumsum()])
    return Maps(images.rows, starts, logits=arrays.pop("logits", None), header=header, **arrays)


def _classes_to_keep(present: Tensor, logits: Tensor | None) -> tuple[Tensor, Tensor]:
    """B x M classes, padded to the longest list, and which of them are not padding."""
    keep = present
    if logits is not None:
        keep = present.scatter(1, logits.argsort(dim=1, descending=True, stable=True)[:, :BEST_CLASSES], True)
    classes = keep.byte().argsort(dim=1, descending=True, stable=True)[:, : max(1, int(keep.sum(1).max()))]
    return classes, keep.gather(1, classes)
