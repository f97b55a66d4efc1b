"""Batches. In training, what a batch holds is a function of seed, step and rank, and of nothing else."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from weakloc.data import augment
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.parallel import cores, ordered_map
from weakloc.plan.schema import Training

# Given an epoch's generator and number: positions in the training split, in the order in which to visit them.
Order = Callable[[np.random.Generator, int], np.ndarray]
ORDER, AUGMENT, MODEL, DISTORT, ERASE = range(5)  # independent random streams of one seed


@dataclass(frozen=True)
class Batch:
    """What a loss may see. It holds no box and no mask."""

    images: Tensor  # B x 3 x size x size, normalized for the backbone
    labels: Tensor  # B; -1 where an image has no label or several
    present: Tensor  # B x classes, bool
    positions: Tensor  # B, in the training split
    windows: Tensor  # B x 2 x size, for `augment.crop`. Empty under RandAugment, whose warps no window describes
    epoch: float
    side: int  # of the squashed images that the windows are cut from
    # Copies on the host, from which a loss can work out shapes or read files without waiting for a GPU.
    host_present: Tensor
    host_positions: Tensor

    def aligned(self, targets: Tensor) -> Tensor:
        """From a square of labels for each training image to this batch's, cut and mirrored as its images are."""
        cells, size = targets.shape[-1], self.windows.shape[2]
        centres = (2 * torch.arange(cells if size else 0, device=targets.device) + 1) * size // (2 * cells)
        windows = (2 * self.windows[:, :, centres] + 1) * cells // (2 * self.side)
        return augment.crop(targets[self.positions, ..., None], windows)[..., 0]


@dataclass(frozen=True)
class TrainingBatches:
    images: ResizedImages
    size: int
    settings: Training
    seed: int
    order: Order
    normalize: Callable[[Tensor], Tensor]
    device: torch.device
    rank: int = 0
    world: int = 1

    def __post_init__(self) -> None:
        if self.settings.batch % self.world:
            raise WeaklocError(f"a batch of {self.settings.batch} cannot be shared among {self.world} processes")

    @property
    def steps_per_epoch(self) -> int:
        return max(1, len(self.images) // self.settings.batch)

    @property
    def steps(self) -> int:
        return max(1, round(self.settings.epochs * self.steps_per_epoch))

    def starting_at(self, first: int) -> Iterator[Batch]:
        steps = range(first, self.steps)
        loaded = _prefetched(self.images, self._load, self.drawn(steps), self.device)
        for step, on_host in zip(steps, loaded, strict=True):
            pixels, labels, present, positions, windows = (sent(tensor, self.device) for tensor in on_host)
            images, windows = self._augmented(step, pixels, windows)
            epoch = step / self.steps_per_epoch
            yield Batch(images, labels, present, positions, windows, epoch, self.images.side, *on_host[2:4])

    def model_seed(self, step: int) -> int:
        return int(np.random.SeedSequence([self.seed, MODEL, step, self.rank]).generate_state(1)[0])

    def drawn(self, steps: range) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each step's positions and windows."""
        batch, settings = self.settings.batch, self.settings.augment
        order = lru_cache(1)(lambda epoch: self.order(np.random.default_rng([self.seed, ORDER, epoch]), epoch))
        for step in steps:
            epoch, within_epoch = divmod(step, self.steps_per_epoch)
            positions = order(epoch).take(np.arange(batch) + within_epoch * batch, mode="wrap")
            rng = np.random.default_rng([self.seed, AUGMENT, step])
            if settings.least_area:
                shapes = np.array([self.images.pack.size(row)[::-1] for row in self.images.rows[positions]])
                windows = augment.draw_resized_windows(rng, shapes, self.size, settings)
            else:
                windows = augment.draw_windows(rng, batch, self.size, settings)
            yield self._mine(positions), self._mine(windows)

    def _augmented(self, step: int, pixels: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The network's input, and the windows in whole pixels."""
        batch, settings = self.settings.batch, self.settings.augment
        if settings.least_area:
            pixels, windows = (
                augment.resized_crop(pixels, windows),
                windows.round().clamp(0, settings.resize - 1).long(),
            )
        else:
            pixels = augment.crop(pixels, windows)
        if settings.rand_augment:
            from weakloc.data import rand_augment  # torchvision is slow to import

            drawn = rand_augment.draw(np.random.default_rng([self.seed, DISTORT, step]), batch, settings.rand_augment)
            pixels, windows = rand_augment.apply(pixels, *map(self._mine, drawn)), windows[:, :, :0]
        images = self.normalize(pixels)
        if settings.erase:
            rng = np.random.default_rng([self.seed, ERASE, step])
            erased = self._mine(augment.draw_erased(rng, batch, self.size, settings.erase))
            noise = rng.standard_normal(images.shape[1:], np.float32)
            images = augment.erase(images, *(sent(torch.from_numpy(array), self.device) for array in (erased, noise)))
        return images, windows

    def _mine(self, drawn: np.ndarray) -> np.ndarray:
        """The whole batch is drawn and this rank's share cut from it, so the number of ranks changes nothing."""
        return np.split(drawn, self.world)[self.rank]

    def _load(self, drawn: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        positions, windows = drawn
        pack, rows = self.images.pack, self.images.rows[positions]
        return self.images[positions], pack.sole_labels(rows), pack.presence(rows), positions, windows


def plain_batches(
    images: ResizedImages, batch: int, device: torch.device, first: int = 0
) -> Iterator[tuple[Tensor, Tensor]]:
    """Every image from `first` on, in order and unchanged: uint8 pixels, and which classes are present."""

    def load(drawn: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
        return images[drawn[0]], images.pack.presence(images.rows[drawn[0]])

    spans = ((np.arange(start, min(start + batch, len(images))),) for start in range(first, len(images), batch))
    loaded = _prefetched(images, load, spans, device)
    return ((sent(pixels, device), sent(present, device)) for pixels, present in loaded)


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """From the host, which does not wait for a GPU to take it."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def _prefetched(
    images: ResizedImages,
    load: Callable[[tuple[np.ndarray, ...]], tuple[np.ndarray, ...]],
    items: Iterable[tuple[np.ndarray, ...]],
    device: torch.device,
) -> Iterator[list[Tensor]]:
    def staged(item: tuple[np.ndarray, ...]) -> list[Tensor]:
        tensors = [torch.from_numpy(array) for array in load(item)]
        return [tensor.pin_memory() for tensor in tensors] if device.type == "cuda" else tensors

    # Copying from the cache takes a thread or two; decoding takes all the cores.
    return ordered_map(staged, items, min(2, cores()) if images.is_cached else cores())
