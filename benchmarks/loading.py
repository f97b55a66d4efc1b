"""Training batches against torchvision's ImageFolder: the same JPEG files, workers, batch and augmentation.

    python -m benchmarks.loading [--images N] [--epochs N] [--repeats N]

Both resize to 256, crop 224 at random, flip and normalize. The peer's workers are started, and have read an epoch,
before its clock starts.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks.photos import CLASSES, make_photos
from benchmarks.timing import timed
from weakloc.data.loading import TrainingBatches
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.models import checkpoint
from weakloc.parallel import cores
from weakloc.plan.schema import Recipe, Training

BATCH = 32


def image_folder(photos: Path, network: torch.nn.Module, epochs: int) -> Callable[[], int]:
    steps = [transforms.Resize((256, 256)), transforms.RandomCrop(224), transforms.RandomHorizontalFlip()]
    steps += [transforms.ToTensor(), transforms.Normalize(network.mean, network.std)]
    dataset = datasets.ImageFolder(photos, transforms.Compose(steps))
    workers = {"num_workers": cores(), "persistent_workers": True, "multiprocessing_context": "fork"}
    loader = DataLoader(dataset, BATCH, shuffle=True, drop_last=True, **workers)
    count(images for images, _ in loader)
    return lambda: count(images for _ in range(epochs) for images, _ in loader)


def ours(pack: Pack, network: torch.nn.Module, epochs: int, cache: Path | None) -> int:
    images, settings = ResizedImages(pack, pack.split("train"), 256, cache), Training(epochs=epochs, batch=BATCH, lr=1)
    batches = TrainingBatches(images, 224, settings, 0, network.order, network.normalize, torch.device("cpu"))
    return count(batch.images for batch in batches.starting_at(0))


def count(batches: Iterable[torch.Tensor]) -> int:
    return sum(map(len, batches))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--images", type=int, default=512)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    epochs = arguments.epochs
    with tempfile.TemporaryDirectory() as scratch:
        photos, pack = make_photos(Path(scratch), arguments.images)
        network = checkpoint.build(Recipe(method="cam", dataset="photos", backbone="resnet18"), CLASSES)
        network.prepare(pack, pack.split("train"), {})
        cache = Path(scratch, "cache")
        loaders = {
            "torchvision's ImageFolder": image_folder(photos, network, epochs),
            "weakloc, cached": lambda: ours(pack, network, epochs, cache),
            f"weakloc, with the time to make the cache, over {epochs} epochs": lambda: ours(
                pack, network, epochs, Path(tempfile.mkdtemp(dir=scratch))
            ),
            "weakloc, data too large to cache": lambda: ours(pack, network, epochs, None),
        }
        ours(pack, network, 1, cache)
        rates: dict[str, list[float]] = {name: [] for name in loaders}
        for name in list(loaders) * arguments.repeats:
            seconds, images = timed(loaders[name])
            rates[name].append(images / seconds)
    print(f"{cores()} workers, {arguments.images} JPEG files of 500 x 375, median of {arguments.repeats}\n")
    print("| Loader | Images/s | Range | Ratio |\n| --- | ---: | ---: | ---: |")
    peer = statistics.median(next(iter(rates.values())))
    for name, its in rates.items():
        middle = statistics.median(its)
        print(f"| {name} | {middle:,.0f} | {min(its):,.0f} to {max(its):,.0f} | {middle / peer:.1f}x |")


if __name__ == "__main__":
    main()
