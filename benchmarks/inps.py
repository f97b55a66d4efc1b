"""A training step of InPS and of its baselines, against a plain step of CAM: forward, backward and update.

    python -m benchmarks.inps [BACKBONE...]

The steps take turns, and each one's median counts. InPS is to cost at most 1.5 times the plain step.
"""

import sys
from typing import Any

import torch

from benchmarks import steps
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe
from weakloc.training import device

BATCH, SIDE, CLASSES, REPEATS = 16, 224, 200, 7
STEPS: dict[str, tuple[str, dict[str, Any]]] = {
    "Plain": ("cam", {}),
    "InPS": ("inps", {}),
    "InPS, every pair swapped": ("inps", {"probability": 1}),
    "Mixup, every batch mixed": ("mixup", {"probability": 1}),
    "CutMix": ("cutmix", {}),
    "Cutout": ("cutout", {}),
}


def main(backbones: list[str]) -> None:
    hardware = device.select()
    print(f"{hardware.describe()}. Batches of {BATCH} at {SIDE} pixels\n")
    pairs = torch.eye(CLASSES, dtype=torch.bool, device=hardware.device)[torch.arange(BATCH) // 2]
    batch = steps.random_batch(pairs, SIDE)
    for backbone in backbones:
        recipes = (
            Recipe(method=one, dataset="cub", backbone=backbone, options=options) for one, options in STEPS.values()
        )
        made = [steps.stepper(checkpoint.build(recipe, CLASSES), batch, hardware) for recipe in recipes]
        steps.print_against_first(backbone, steps.medians(dict(zip(STEPS, made, strict=True)), REPEATS))


if __name__ == "__main__":
    main(sys.argv[1:] or ["resnet18", "resnet50"])
