"""The trainer against a plain fp32 loop over JPEG files: the same ResNet, batch, augmentation and steps.

    python -m benchmarks.training [BACKBONE...]

Each side runs in a process of its own, since the trainer changes process-wide settings. Our time includes
building the resized cache. The peer gets the better of loading in its own process and in workers.
"""

import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import timm
import torch
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks.photos import CLASSES, make_photos
from benchmarks.timing import machine, timed
from weakloc.data.loading import TrainingBatches
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.models import checkpoint
from weakloc.parallel import cores
from weakloc.plan.schema import Recipe, Training
from weakloc.training import device, loop

BATCH, EPOCHS = 32, 4


def plain(backbone: str, photos: Path, workers: int) -> float:
    on = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    steps = [transforms.Resize((256, 256)), transforms.RandomCrop(224), transforms.RandomHorizontalFlip()]
    steps += [
        transforms.ToTensor(),
        transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
    ]
    dataset = datasets.ImageFolder(photos, transforms.Compose(steps))
    started = {"persistent_workers": True, "multiprocessing_context": "fork"} if workers else {}
    loader = DataLoader(dataset, BATCH, shuffle=True, num_workers=workers, drop_last=True, **started)
    model = timm.create_model(backbone, num_classes=CLASSES).to(on)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def train(epochs: int) -> None:
        for _ in range(epochs):
            for images, labels in loader:
                loss = torch.nn.functional.cross_entropy(model(images.to(on)), labels.to(on))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                loss.item()

    train(1)
    return len(dataset) * EPOCHS / timed(lambda: train(EPOCHS))[0]


def tuned(backbone: str, folder: Path) -> float:
    hardware, pack = device.select(), Pack(folder)
    rows = pack.split("train")
    network = hardware.place(checkpoint.build(Recipe(method="cam", dataset="photos", backbone=backbone), CLASSES))
    network.prepare(pack, rows, {})

    def train(epochs: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            images, settings = (
                ResizedImages(pack, rows, 256, Path(scratch)),
                Training(epochs=epochs, batch=BATCH, lr=0.01),
            )
            batches = TrainingBatches(images, 224, settings, 0, network.order, network.normalize, hardware.device)
            loop.fit(network, batches, hardware, Path(scratch) / "state")

    train(1)
    return len(rows) * EPOCHS / timed(lambda: train(EPOCHS))[0]


def alone(function: Callable[..., float], *arguments: Any) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main(backbones: list[str]) -> None:
    print(machine())
    print("| Backbone | Plain loop, images/s | Trainer, images/s | Ratio |\n| --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as scratch:
        photos, pack = make_photos(Path(scratch), BATCH * (64 if torch.cuda.is_available() else 3))
        for backbone in backbones:
            slow = max(alone(plain, backbone, photos, workers) for workers in (0, cores()))
            fast = alone(tuned, backbone, pack.folder)
            print(f"| {backbone} | {slow:.1f} | {fast:.1f} | {fast / slow:.2f}x |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["resnet18", "resnet50"])
