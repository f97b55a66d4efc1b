"""Runs a checkpoint over a split and stores its maps."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from weakloc import storage
from weakloc.data.loading import plain_batches
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError, within
from weakloc.localization.maps import BEST_CLASSES, Maps
from weakloc.methods.base import Method, Prediction
from weakloc.models import checkpoint
from weakloc.plan import layout
from weakloc.plan.jobs import MapsJob
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings
from weakloc.progress import progress
from weakloc.training import device
from weakloc.training.group import joined

CACHED_IMAGES = 20_000  # beyond this, one pass does not repay the disk that a cache takes
NEGLIGIBLE = 1e-3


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
    # On a CPU, small batches stay in the processor's cache.
    batch = 8 if hardware.device.type == "cpu" else 64
    described = {"run": header["run"], "images": job.images.model_dump(mode="json"), "options": job.options}
    with within(header["run"]["name"]), joined(hardware.device) as group:
        # The processes share the images without padding, so that each is scored once.
        mine, part = np.array_split(rows, group.size)[group.rank], None
        if len(mine):
            images = ResizedImages(pack, mine, side, layout.RESIZED if len(rows) <= CACHED_IMAGES else None)
            part = extract_maps(
                hardware.place(network), images, options, batch, hardware.device, described, job.segments
            )
        if parts := group.gather(part):
            Maps.joined([part for part in parts if part]).save(job.output)


def extract_maps(
    network: Method,
    images: ResizedImages,
    options: Any,
    batch: int,
    on: torch.device,
    header: storage.Header,
    segments: bool = False,
) -> Maps:
    """In fp32, so that a score does not depend on whether the hardware has bf16."""
    parts, done = [], 0
    network.eval()
    with torch.no_grad(), progress(label="Extracting maps", total=len(images)) as bar:
        for pixels, present in plain_batches(images, batch, on):
            prediction = network.predict(network.normalize(pixels), options)
            classes, wanted, maps = _segments(prediction) if segments else _class_maps(prediction, present)
            slots = torch.arange(maps.shape[0] * maps.shape[1], device=on).view(maps.shape[:2]).expand_as(classes)
            used, entries = slots[wanted].unique(return_inverse=True)
            found = {"starts": pad(wanted.sum(1).cumsum(0), (1, 0)), "classes": classes[wanted], "slots": entries}
            found["maps"] = maps.flatten(0, 1)[used]
            if prediction.logits is not None:
                found["logits"] = prediction.logits.float()
            arrays = {name: tensor.detach().cpu().numpy() for name, tensor in found.items()}
            rows = images.rows[done : (done := done + len(pixels))]
            parts.append(Maps(rows, logits=arrays.pop("logits", None), header=header, **arrays))
            bar.update(len(pixels))
    return Maps.joined(parts)


def _class_maps(prediction: Prediction, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The present and the best classes, which of them are not padding, and their maps."""
    keep = present
    if prediction.logits is not None:
        best = prediction.logits.argsort(dim=1, descending=True, stable=True)[:, :BEST_CLASSES]
        keep = present.scatter(1, best, True)
    classes, wanted = _listed(keep)
    return classes, wanted, prediction.maps(classes).float()


def _segments(prediction: Prediction) -> tuple[Tensor, Tensor, Tensor]:
    """Likewise for the probabilities that are not negligible everywhere. The true labels play no part."""
    if prediction.segments is None:
        raise WeaklocError("this method gives maps but no segments, so the protocol `voc` cannot score it")
    probabilities = prediction.segments(None).float()
    classes, wanted = _listed(~(probabilities.amax((2, 3)) < NEGLIGIBLE))  # NaN is kept, to be counted
    return classes, wanted, probabilities.take_along_dim(classes[..., None, None], 1).half()


def _listed(keep: Tensor) -> tuple[Tensor, Tensor]:
    """B x M classes, padded to the longest list, and which of them are not padding."""
    classes = keep.byte().argsort(dim=1, descending=True, stable=True)[:, : max(1, int(keep.sum(1).max()))]
    return classes, keep.gather(1, classes)
