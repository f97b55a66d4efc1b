"""A training step of InPS and of its baselines, against a plain step of CAM: forward, backward and update.

    python -m benchmarks.inps [BACKBONE...]

The steps take turns, and each one's median counts. InPS is to cost at most 1.5 times the plain step.
"""

import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch

from benchmarks.timing import machine, timed
from weakloc.data.loading import Batch
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe, Training
from weakloc.training import device, optimizer

BATCH, SIDE, CLASSES, WARM_UP, REPEATS = 16, 224, 200, 2, 9
STEPS: dict[str, tuple[str, dict[str, Any]]] = {
    "Plain": ("cam", {}),
    "InPS": ("inps", {}),
    "InPS, every pair swapped": ("inps", {"probability": 1}),
    "Mixup, every batch mixed": ("mixup", {"probability": 1}),
    "CutMix": ("cutmix", {}),
    "Cutout": ("cutout", {}),
}


def stepper(recipe: Recipe, hardware: device.Hardware) -> Callable[[], float]:
    network = hardware.place(checkpoint.build(recipe, CLASSES))
    updater = optimizer.build(network, Training(epochs=1, lr=0.001))
    pixels = torch.randint(256, (BATCH, SIDE, SIDE, 3), dtype=torch.uint8, device=hardware.device)
    labels = torch.arange(BATCH, device=hardware.device) // 2
    present = torch.nn.functional.one_hot(labels, CLASSES).bool()
    batch = Batch(network.normalize(pixels), labels, present, torch.arange(BATCH), torch.empty(0), 0)

    def step() -> float:
        with hardware.autocast():
            loss = network(batch)["loss"]
        loss.backward()
        updater.step()
        updater.zero_grad()
        return loss.item()  # waits for the device

    return step


def main(backbones: list[str]) -> None:
    hardware = device.select()
    print(f"{machine()}. Batches of {BATCH} at {SIDE} pixels\n")
    print("| Backbone | Step | Milliseconds | Against plain |\n| --- | --- | ---: | ---: |")
    for backbone in backbones:
        steps = [
            stepper(Recipe(method=method, dataset="cub", backbone=backbone, options=options), hardware)
            for method, options in STEPS.values()
        ]
        rounds = [[timed(step)[0] for step in steps] for _ in range(WARM_UP + REPEATS)][WARM_UP:]
        medians = [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
        for name, median in zip(STEPS, medians, strict=True):
            print(f"| {backbone} | {name} | {1000 * median:.0f} | {median / medians[0]:.2f}x |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["resnet18", "resnet50"])
