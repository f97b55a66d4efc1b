"""A training step of each transformer method, against one of timm's own DeiT with its class-token head.

    python -m benchmarks.trt [BACKBONE [BATCH [REPEATS]]]

All have the same input, precision, stochastic depth and optimizer. Their steps are interleaved.
"""

import statistics
import sys
from collections.abc import Callable

import timm
import torch
from torch import Tensor, nn

from benchmarks.timing import timed
from weakloc.data.loading import Batch
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe, Training
from weakloc.training import device, optimizer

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


def stepper(network: nn.Module, batch: Batch, hardware: device.Hardware) -> Callable[[], float]:
    updater = optimizer.build(hardware.place(network).train(), Training(epochs=1, optimizer="adamw", lr=5e-5))

    def step() -> float:
        with hardware.autocast():
            loss = network(batch)["loss"]
        loss.backward()
        updater.step()
        updater.zero_grad()
        return loss.item()  # waits for the device

    return step


def main(backbone: str = "deit_small_patch16_224", count: int = 16, repeats: int = 7) -> None:
    hardware = device.select()
    networks: dict[str, nn.Module] = {"DeiT": (plain := Plain(backbone))}
    size = plain.net.pretrained_cfg["input_size"][-1]
    for name, (method, options) in CONTENDERS.items():
        recipe = Recipe(method=method, dataset="cub", backbone=backbone, size=size, options=options)
        networks[name] = checkpoint.build(recipe, CLASSES)
    images = torch.randn(count, size, size, 3, device=hardware.device).permute(0, 3, 1, 2)
    labels = torch.randint(CLASSES, (count,), device=hardware.device)
    batch = Batch(images, labels, nn.functional.one_hot(labels, CLASSES).bool(), labels, torch.empty(0), 0)
    steps = {name: stepper(network, batch, hardware) for name, network in networks.items()}
    rounds = [{name: timed(step)[0] for name, step in steps.items()} for _ in range(repeats + 1)][1:]

    print(f"{hardware.describe()}; {backbone}, batch {count}, {CLASSES} classes, median of {repeats}")
    print("| Method | Step, ms | Against DeiT | Range |\n| --- | ---: | ---: | ---: |")
    for name in steps:
        seconds, ratios = [times[name] for times in rounds], [times[name] / times["DeiT"] for times in rounds]
        print(
            f"| {name} | {1000 * statistics.median(seconds):.0f} | {statistics.median(ratios):.2f}x "
            f"| {min(ratios):.2f} to {max(ratios):.2f} |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:]))
