"""Training batches against torchvision's ImageFolder: the same JPEG files, workers, batch and augmentation.

    python -m benchmarks.loading [IMAGES...]

Both resize to 256, crop 224 at random, flip and normalize. The cache serves five epochs. The peer's workers have read
an epoch before its clock starts, and its memory leaves them out. The last two rows bound a loader without a cache.
"""

import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks import targets
from benchmarks.photos import CLASSES, make_photos
from benchmarks.timing import Side, heading, in_turns, row, timed
from weakloc.data.images import decode, squash
from weakloc.data.loading import TrainingBatches
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.models import checkpoint
from weakloc.parallel import cores, ordered_map
from weakloc.plan.schema import Recipe, Training
from weakloc.training import device

BATCH, EPOCHS = 32, 5
PEER, CACHED, MAKING, UNCACHED, RESIZING, DECODING = LOADERS = (
    "torchvision's ImageFolder",
    "weakloc, cached",
    "weakloc, with the time to make the cache",
    "weakloc, data too large to cache",
    "decoding and Pillow's resizing alone",
    "decoding alone",
)


class Loader:
    def __init__(self, kind: str, folder: Path) -> None:
        self.kind, self.folder, self.pack = kind, folder, Pack(folder / "pack")
        self.network = checkpoint.build(Recipe(method="cam", dataset="photos", backbone="resnet18"), CLASSES)
        self.network.prepare(self.pack, self.pack.split("train"), {})
        if kind == PEER:
            steps = [transforms.Resize((256, 256)), transforms.RandomCrop(224), transforms.RandomHorizontalFlip()]
            steps += [transforms.ToTensor(), transforms.Normalize(self.network.mean, self.network.std)]
            dataset = datasets.ImageFolder(folder / "photos/train", transforms.Compose(steps))
            workers = {"num_workers": cores(), "persistent_workers": True, "multiprocessing_context": "fork"}
            self.loader = DataLoader(dataset, BATCH, shuffle=True, drop_last=True, **workers)
        else:
            device.select()
        sum(self.sizes(1))

    def rate(self) -> float:
        """Images a second. Without a cache every epoch is alike, so one is timed."""
        seconds, count = timed(lambda: sum(self.sizes(EPOCHS if self.kind in (CACHED, MAKING) else 1)))
        return count / seconds

    def sizes(self, epochs: int) -> Iterable[int]:
        """Of the batches."""
        rows, network = self.pack.split("train"), self.network
        if self.kind == PEER:
            return (len(images) for images, _ in self.loader)
        if self.kind in (RESIZING, DECODING):
            work = decode if self.kind == DECODING else partial(squash, side=256)
            return (1 for _ in ordered_map(lambda row: work(self.pack.content(row)), rows))
        cache = Path(tempfile.mkdtemp(dir=self.folder)) if self.kind == MAKING else self.folder / "cache"
        images = ResizedImages(self.pack, rows, 256, None if self.kind == UNCACHED else cache)
        settings = Training(epochs=epochs, batch=BATCH, lr=1)
        batches = TrainingBatches(images, 224, settings, 0, network.order, network.normalize, torch.device("cpu"))
        return (len(batch.images) for batch in batches.starting_at(0))


def main(counts: list[int]) -> None:
    heading("Loader", "JPEG files of 500 x 375", "Images/s", "Ratio", "Peak MB")
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            make_photos(Path(scratch), count)
            sides = [stack.enter_context(Side(Loader, kind, Path(scratch))) for kind in LOADERS]
            rates = in_turns(sides, 3, "rate")
            for kind, rate, side in zip(LOADERS, rates, sides, strict=True):
                row(kind, f"{count:,}", f"{rate:,.0f}", f"{rate / rates[0]:.1f}x", side.megabytes())
                if kind in (CACHED, MAKING):
                    targets.note("loading", rate / rates[0], f"{kind}, {count:,} images")


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [128, 1280])
