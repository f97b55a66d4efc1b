"""A training step of each transformer method, against one of timm's own DeiT with its class-token head.

    python -m benchmarks.trt [BACKBONE [BATCH [REPEATS]]]

All have the same input, precision, stochastic depth and optimizer. Their steps are interleaved.
"""

import sys

import timm
import torch
from torch import Tensor, nn

from benchmarks import steps
from weakloc.data.loading import Batch
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe
from weakloc.training import device

CLASSES = 200
CONTENDERS = {
    "TS-CAM": ("ts_cam", {}),
    "TRT, phase 1": ("trt", {}),
    "TRT, phase 2": ("trt", {"phase": 2}),
    "SAT": ("sat", {}),
}


class Plain(nn.Module):
    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.net = timm.create_model(backbone, num_classes=CLASSES, drop_path_rate=0.1)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"loss": nn.functional.cross_entropy(self.net(batch.images), batch.labels)}


def main(backbone: str = "deit_small_patch16_224", count: int = 16, repeats: int = 7) -> None:
    hardware = device.select()
    networks: dict[str, nn.Module] = {"DeiT": (plain := Plain(backbone))}
    size = plain.net.pretrained_cfg["input_size"][-1]
    for name, (method, options) in CONTENDERS.items():
        recipe = Recipe(method=method, dataset="cub", backbone=backbone, size=size, options=options)
        networks[name] = checkpoint.build(recipe, CLASSES)
    batch = steps.random_batch(torch.eye(CLASSES, dtype=torch.bool, device=hardware.device)[:count], size)
    made = {name: steps.stepper(network, batch, hardware, "adamw") for name, network in networks.items()}
    print(f"{hardware.describe()}; batch {count}, {CLASSES} classes, median of {repeats}\n")
    steps.print_against_first(backbone, steps.medians(made, repeats))


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:]))
