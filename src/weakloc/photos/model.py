"""A trained model, and what it finds in a photo."""

import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from weakloc.data.images import fitted
from weakloc.errors import WeaklocError
from weakloc.export import overlay
from weakloc.export.boxes import Box
from weakloc.localization import regions
from weakloc.localization.extract import listed
from weakloc.methods.base import Prediction
from weakloc.models import checkpoint
from weakloc.models.quick import quickened
from weakloc.parallel import ordered_map
from weakloc.photos import pictures
from weakloc.photos.inputs import Input, Labels, PathLike, Source, gather, gather_lazily
from weakloc.photos.paths import model_file
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings
from weakloc.progress import progress
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.training import device

log = logging.getLogger(__name__)
FRAME = 640  # regions are found in a picture whose longer side is at most this
OVERLAY_SIDE = 1600
MAP_THRESHOLD = 0.4
# Gentler than SEC's settings, which break soft probabilities into fragments. Chosen on VOC2007's training images.
CRF = CrfOptions(appearance_weight=2, appearance_scale=45, colour_scale=5, smoothness_weight=1)
FAINT = 0.05  # a class whose probability never passes this is not looked at further


@dataclass(frozen=True)
class Located:
    """One photo's result. If the photo could not be read, `error` says why, and there is nothing else."""

    image: str
    width: int = 0
    height: int = 0
    boxes: list[Box] = field(default_factory=list)  # the best first
    error: str | None = None
    # The mask is kept small and compressed, so that a list of many results stays small.
    _packed: bytes = field(default=b"", repr=False)
    _source: Any = field(default=None, repr=False, compare=False)
    _classes: list[str] = field(default_factory=list, repr=False)

    def mask(self) -> np.ndarray:
        """height x width: 0 for the background, and k + 1 for the model's class k."""
        return self._mask((self.width, self.height))

    def overlay(self) -> Image.Image:
        """The photo with its mask and boxes, at most 1,600 pixels a side."""
        mask = self._mask(fitted((self.width, self.height), OVERLAY_SIDE))
        picture = pictures.resized(pictures.opened(self._source, OVERLAY_SIDE)[0], mask.shape[::-1])
        return overlay.draw(picture, mask, self.boxes, picture.width / self.width, self._classes)

    def _mask(self, size: tuple[int, int]) -> np.ndarray:
        if self.error:
            raise WeaklocError(self.error)
        shape = fitted((self.width, self.height), FRAME)[::-1]
        labels = np.frombuffer(zlib.decompress(self._packed), np.uint16).reshape(shape)
        return regions.enlarged(labels.astype(np.uint8 if len(self._classes) < 255 else np.uint16), size)


@dataclass
class _Work:
    """A photo on its way through the three stages: reading, the network, and regions."""

    input: Input
    error: str | None = None
    size: tuple[int, int] = (0, 0)
    picture: Any = None  # reduced to the frame; only for the CRF
    pixels: Any = None  # the network's input
    labels: Any = None  # the K classes to look at
    required: Any = None  # those of them that must get a box
    chances: Any = None  # of each class being present
    scores: Any = None  # (1 + K) x h x w probabilities, or K x h x w maps


class Model:
    def __init__(self, path: PathLike) -> None:
        self.path = model_file(Path(path))
        if not self.path.exists():
            raise WeaklocError(f"{self.path}: no such model. `weakloc fit` makes one")
        network, header = checkpoint.load(self.path)
        self.classes: list[str] = header["classes"]
        self.recipe: dict[str, Any] = header["recipe"]
        declared: Any = METHODS.options(self.recipe["method"], "MapOptions", MapSettings)
        self._options = declared.parse(self.recipe["maps"])
        self._side: int = self._options.size or self.recipe["size"]
        self._hardware = device.select()
        self._network = quickened(network, self._hardware)

    def __repr__(self) -> str:
        return f"<weakloc model {self.path}: {self.recipe['method']}, {len(self.classes)} classes>"

    def locate(
        self,
        images: Source | Iterable[Source],
        labels: Labels = True,
        *,
        threshold: float | None = None,
        crf: bool = False,
    ) -> list[Located]:
        """A result for each photo, in order. docs/own-photos.md explains the arguments."""
        inputs = gather(images, self.classes, labels)
        return list(progress(self.results(inputs, threshold, crf), label="Locating", total=len(inputs)))

    def stream(
        self,
        images: Source | Iterable[Source],
        labels: Labels = True,
        *,
        threshold: float | None = None,
        crf: bool = False,
    ) -> Iterator[Located]:
        """Like `locate`, but it yields the results as they come."""
        return self.results(gather_lazily(images, self.classes, labels), threshold, crf)

    def results(self, inputs: Iterable[Input], threshold: float | None, crf: bool) -> Iterator[Located]:
        """Only a few photos are in memory at a time."""
        check_threshold(threshold)
        read = ordered_map(lambda one: self._read(one, crf), inputs)
        return ordered_map(lambda work: self._finish(work, threshold, crf), self._predicted(read))

    def _read(self, one: Input, crf: bool) -> _Work:
        if one.error:
            return _Work(one, one.error)
        try:
            picture, size = pictures.opened(one.source, max(self._side, FRAME))
        except WeaklocError as error:
            return _Work(one, f"{one.source if isinstance(one.source, Path) else f'image {one.name}'}: {error}")
        pixels = np.asarray(pictures.resized(picture, (self._side, self._side)))
        small = np.asarray(pictures.resized(picture, fitted(size, FRAME))) if crf else None
        return _Work(one, size=size, picture=small, pixels=pixels)

    def _predicted(self, works: Iterator[_Work]) -> Iterator[_Work]:
        # On a CPU, small batches stay in the processor's cache.
        while batch := list(islice(works, 4 if self._hardware.device.type == "cpu" else 32)):
            if readable := [work for work in batch if not work.error]:
                with torch.no_grad():
                    self._predict(readable)
            yield from batch

    def _predict(self, works: Sequence[_Work]) -> None:
        network, on = self._network, self._hardware.device
        pixels = torch.from_numpy(np.stack([work.pixels for work in works])).to(on)
        prediction = network.predict(network.normalize(pixels), self._options)
        known = torch.tensor([work.input.labels is not None for work in works], device=on)[:, None]
        given = torch.zeros(len(works), len(self.classes), dtype=torch.bool, device=on)
        for at, work in enumerate(works):
            given[at, list(work.input.labels or ())] = True
        chances, required = self._classes(prediction, known, given)
        if prediction.segments:
            wanted, scores = _segments(prediction.segments, known, required)
        else:
            wanted, scores = required, _maps(prediction.maps, required)
        for at, work in enumerate(works):
            work.labels = wanted[at].nonzero()[:, 0].tolist()
            work.required, work.chances = required[at, work.labels].tolist(), chances[at, work.labels].tolist()
            work.scores, work.pixels = scores[at].detach().float().cpu().numpy(), None

    def _classes(self, prediction: Prediction, known: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        """B x classes: each one's chance of being present, and whether it must get a box."""
        if prediction.logits is None:
            if prediction.segments is None and not known.all():
                raise WeaklocError(f"the method {self.recipe['method']} does not classify, so it needs the labels")
            return torch.ones_like(given, dtype=torch.float32), given
        logits = prediction.logits.detach().float()
        if self._network.multi_label:
            chances, predicted = logits.sigmoid(), logits > 0
        else:
            chances, predicted = logits.softmax(1), torch.zeros_like(given).scatter(1, logits.argmax(1, True), True)
        return torch.where(known, 1, chances), torch.where(known, given, predicted)

    def _finish(self, work: _Work, threshold: float | None, crf: bool) -> Located:
        if work.error:
            log.warning("%s", work.error)
            return Located(work.input.name, error=work.error)
        scores, frame = work.scores, fitted(work.size, FRAME)
        if len(scores) == len(work.labels):  # maps have no channel for the background
            scores = regions.from_maps(scores, threshold or MAP_THRESHOLD, self._side)
        elif threshold:
            scores[0] = threshold
        scores = sharp = regions.resized(scores, frame)
        if crf and work.labels:
            from weakloc.segmentation.crf import dense_crf  # Numba is slow to import

            sharp = dense_crf(work.picture, scores / scores.sum(0).clip(1e-6), CRF)
        channels, found = regions.find(
            scores, sharp.argmax(0), [at + 1 for at, must in enumerate(work.required) if must]
        )
        scale = np.tile(np.divide(work.size, frame), 2)
        boxes = [
            Box(
                self.classes[work.labels[region.channel - 1]],
                round(work.chances[region.channel - 1] * region.strength, 4),
                *np.rint(region.corners * scale).astype(int).tolist(),
            )
            for region in found
        ]
        boxes.sort(key=lambda box: -box.score)
        labels = np.array([0, *(label + 1 for label in work.labels)], np.uint16)[channels]
        return Located(
            work.input.name, *work.size, boxes, None, zlib.compress(labels, 1), work.input.source, self.classes
        )


def _maps(maps_of: Callable[[Tensor], Tensor], wanted: Tensor) -> list[Tensor]:
    """Each image's maps of its wanted classes."""
    counts = wanted.sum(1).tolist()
    classes, _ = listed(wanted)
    maps = maps_of(classes).expand(*classes.shape, -1, -1)
    return [own[:count] for own, count in zip(maps, counts, strict=True)]


def _segments(
    segments_of: Callable[[Tensor | None], Tensor], known: Tensor, required: Tensor
) -> tuple[Tensor, list[Tensor]]:
    """The classes worth a look, and each image's probabilities of the background and of those."""
    segments = segments_of(required if known.any() else None)
    if known.any() and not known.all():
        segments = torch.where(known[..., None, None], segments, segments_of(None))
    wanted = required | (~known & (segments[:, 1:].amax((2, 3)) > FAINT))
    return wanted, [torch.cat([own[:1], own[1:][keep]]) for own, keep in zip(segments, wanted, strict=True)]


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 < threshold < 1:
        raise WeaklocError(f"the threshold must be between 0 and 1, not {threshold}")


def load(path: PathLike) -> Model:
    """A model from `weakloc fit`, or any run's checkpoint."""
    return Model(path)
