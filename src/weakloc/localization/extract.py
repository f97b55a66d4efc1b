"""Runs a checkpoint over a split and stores its maps."""

import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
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
from weakloc.models.quick import quickened
from weakloc.plan import layout
from weakloc.plan.identity import digest
from weakloc.plan.jobs import MapsJob
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings
from weakloc.progress import progress
from weakloc.training import device
from weakloc.training.group import joined

CACHED_IMAGES = 20_000  # beyond this, one pass does not repay the disk that a cache takes
NEGLIGIBLE = 1e-3
CPU_BATCH, GPU_BATCH = 16, 64  # on a CPU, small batches stay in the processor's cache
SAVE_SECONDS = 60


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
    described = {"run": header["run"], "images": job.images.model_dump(mode="json"), "options": job.options}
    described["hardware"] = hardware.describe()
    with within(header["run"]["name"]), joined(hardware.device) as group:
        # A run that is made again keeps its name, so the checkpoint's time tells its maps from the earlier one's.
        attempt = digest(job.checkpoint.stat().st_mtime_ns, hardware.bf16, group.rank, group.size)
        unfinished = layout.CACHE / "maps" / job.output.stem
        # The processes share the images without padding, so that each is scored once.
        mine, part = np.array_split(rows, group.size)[group.rank], None
        if len(mine):
            shown = ten_crop.canvas_side(side) if job.ten_crop else side
            images = ResizedImages(pack, mine, shown, layout.RESIZED if len(rows) <= CACHED_IMAGES else None)
            extractor = Extractor(job, quickened(network, hardware), options, side, described)
            part = extractor.resumed(images, hardware.device, unfinished / attempt)
        if parts := group.gather(part):
            Maps.joined([part for part in parts if part]).save(job.output)
            shutil.rmtree(unfinished, ignore_errors=True)


@dataclass(frozen=True)
class Extractor:
    job: MapsJob
    network: Method
    options: Any
    side: int
    header: storage.Header

    def resumed(self, images: ResizedImages, on: torch.device, unfinished: Path) -> Maps:
        """Carries on after the pieces in `unfinished`, and adds one every so often."""
        saved, fresh = [Maps.load(path) for path in sorted(unfinished.glob("*.safetensors"))], []
        done, due = sum(len(piece.rows) for piece in saved), time.monotonic() + SAVE_SECONDS
        with progress(label="Extracting maps", initial=done, total=len(images)) as bar:
            for pixels, present in plain_batches(images, CPU_BATCH if on.type == "cpu" else GPU_BATCH, on, done):
                rows = images.rows[done : (done := done + len(pixels))]
                fresh.append(self.of_batch(pixels, present, images.pack, rows))
                bar.update(len(rows))
                if time.monotonic() >= due:
                    saved.append(Maps.joined(fresh))
                    saved[-1].save(unfinished / f"{done:09}.safetensors")
                    fresh, due = [], time.monotonic() + SAVE_SECONDS
        return Maps.joined(saved + fresh)

    @torch.no_grad()
    def of_batch(self, pixels: Tensor, present: Tensor, pack: Pack, rows: np.ndarray) -> Maps:
        job, network, inputs = self.job, self.network, self.network.normalize(pixels)
        if job.ten_crop:
            prediction = ten_crop.predict(network, inputs, self.side, self.options)
        else:
            prediction = network.predict(inputs, self.options)
        if job.any_classes:  # one map for each image, stored as that of class 0
            prediction, present = replace(prediction, logits=None), present.new_ones(len(pixels), 2)
        if isinstance(network, ReadsMore) and prediction.logits is not None:
            prediction = replace(prediction, logits=prediction.logits + network.other_logits(pack, rows))
        classes, wanted, maps = _segments(prediction) if job.segments else _class_maps(prediction, present)
        if job.any_classes and maps.shape[1] > 1:
            raise WeaklocError("its maps depend on the class, so they cannot serve as saliency")
        slots = torch.arange(maps.shape[0] * maps.shape[1], device=maps.device).view(maps.shape[:2]).expand_as(classes)
        used, entries = slots[wanted].unique(return_inverse=True)
        found = {"starts": pad(wanted.sum(1).cumsum(0), (1, 0)), "classes": classes[wanted], "slots": entries}
        found["maps"] = maps.flatten(0, 1)[used]
        if prediction.logits is not None:
            found["logits"] = prediction.logits.float()
        arrays = checkpoint.to_arrays(found)
        return Maps(rows, logits=arrays.pop("logits", None), header=self.header, **arrays)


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
