"""Runs a checkpoint over a split and stores its maps."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from weakloc import storage
from weakloc.data.loading import plain_batches
from weakloc.data.packed import Pack, open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError, within
from weakloc.localization import ten_crop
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


@dataclass(frozen=True)
class Way:
    segments: bool = False
    crop: int | None = None  # the side of ten views
    any_classes: bool = False  # one map for each image, stored as that of class 0


PLAIN = Way()


@runtime_checkable
class ReadsMore(Protocol):
    """A method whose class scores also depend on what comes with an image, such as a question."""

    def other_logits(self, pack: Pack, rows: np.ndarray) -> Tensor: ...


def extract(job: MapsJob) -> None:
    hardware = device.select()
    network, header = checkpoint.load(job.checkpoint)
    recipe = header["recipe"]
    checkpoint.check_code(recipe["method"], job.code)
    options: Any = METHODS.options(recipe["method"], "MapOptions", MapSettings).parse(job.options)
    pack, rows = open_images(job.images)
    if pack.classes != header["classes"] and not job.any_classes:
        raise WeaklocError(f"{job.checkpoint} was trained on other classes than those of {pack.title}")
    side = options.size or recipe["size"]
    # On a CPU, small batches stay in the processor's cache.
    batch = 8 if hardware.device.type == "cpu" else 64
    described = {"run": header["run"], "images": job.images.model_dump(mode="json"), "options": job.options}
    with within(header["run"]["name"]), joined(hardware.device) as group:
        # The processes share the images without padding, so that each is scored once.
        mine, part = np.array_split(rows, group.size)[group.rank], None
        if len(mine):
            shown = ten_crop.canvas_side(side) if job.ten_crop else side
            images = ResizedImages(pack, mine, shown, layout.RESIZED if len(rows) <= CACHED_IMAGES else None)
            way = Way(job.segments, side if job.ten_crop else None, job.any_classes)
            part = extract_maps(hardware.place(network), images, options, batch, hardware.device, described, way)
        if parts := group.gather(part):
            Maps.joined([part for part in parts if part]).save(job.output)


def extract_maps(
    network: Method,
    images: ResizedImages,
    options: Any,
    batch: int,
    on: torch.device,
    header: storage.Header,
    way: Way = PLAIN,
) -> Maps:
    """In fp32, so that a score does not depend on whether the hardware has bf16."""
    parts, done = [], 0
    network.eval()
    with torch.no_grad(), progress(label="Extracting maps", total=len(images)) as bar:
        for pixels, present in plain_batches(images, batch, on):
            rows, inputs = images.rows[done : (done := done + len(pixels))], network.normalize(pixels)
            prediction = (
                ten_crop.predict(network, inputs, way.crop, options) if way.crop else network.predict(inputs, options)
            )
            if way.any_classes:
                prediction, present = replace(prediction, logits=None), present.new_ones(len(pixels), 2)
            if isinstance(network, ReadsMore) and prediction.logits is not None:
                prediction = replace(prediction, logits=prediction.logits + network.other_logits(images.pack, rows))
            classes, wanted, maps = _segments(prediction) if way.segments else _class_maps(prediction, present)
            if way.any_classes and maps.shape[1] > 1:
                raise WeaklocError("its maps depend on the class, so they cannot serve as saliency")
            slots = torch.arange(maps.shape[0] * maps.shape[1], device=on).view(maps.shape[:2]).expand_as(classes)
            used, entries = slots[wanted].unique(return_inverse=True)
            found = {"starts": pad(wanted.sum(1).cumsum(0), (1, 0)), "classes": classes[wanted], "slots": entries}
            found["maps"] = maps.flatten(0, 1)[used]
            if prediction.logits is not None:
                found["logits"] = prediction.logits.float()
            arrays = {name: tensor.detach().cpu().numpy() for name, tensor in found.items()}
            parts.append(Maps(rows, logits=arrays.pop("logits", None), header=header, **arrays))
            bar.update(len(pixels))
    return Maps.joined(parts)


def _class_maps(prediction: Prediction, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The present and the best classes, which of them are not padding, and their maps."""
    keep = present
    if prediction.logits is not None:
        best = prediction.logits.argsort(dim=1, descending=True, stable=True)[:, :BEST_CLASSES]
        keep = present.scatter(1, best, True)
    classes, wanted = listed(keep)
    return classes, wanted, prediction.maps(classes).float()


def _segments(prediction: Prediction) -> tuple[Tensor, Tensor, Tensor]:
    """Likewise for the probabilities that are not negligible everywhere. The true labels play no part."""
    if prediction.segments is None:
        raise WeaklocError("this method gives maps but no segments, so the protocol `voc` cannot score it")
    probabilities = prediction.segments(None).float()
    classes, wanted = listed(~(probabilities.amax((2, 3)) < NEGLIGIBLE))  # NaN is kept, to be counted
    return classes, wanted, probabilities.take_along_dim(classes[..., None, None], 1).half()


def listed(keep: Tensor) -> tuple[Tensor, Tensor]:
    """B x M classes, padded to the longest list, and which of them are not padding."""
    classes = keep.byte().argsort(dim=1, descending=True, stable=True)[:, : max(1, int(keep.sum(1).max()))]
    return classes, keep.gather(1, classes)
