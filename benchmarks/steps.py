"""Training steps on one fixed batch, timed in turns."""

import statistics
from collections.abc import Callable

import torch
from torch import Tensor, nn

from benchmarks.timing import timed
from weakloc.data.loading import Batch
from weakloc.plan.schema import Training
from weakloc.training import device, optimizer

Step = Callable[[], float]
WARM_UP = 2


def random_batch(present: Tensor, size: int) -> Batch:
    images = torch.randn(len(present), size, size, 3, device=present.device).permute(0, 3, 1, 2)
    positions = torch.arange(len(present))
    return Batch(
        images, present.byte().argmax(1), present, positions, torch.empty(0), 0, size, present.cpu(), positions
    )


def stepper(network: nn.Module, batch: Batch, hardware: device.Hardware, kind: str = "sgd") -> Step:
    """Forward, backward and update, as the trainer does them."""
    updater = optimizer.build(hardware.place(network).train(), Training(epochs=1, optimizer=kind, lr=5e-5))

    def step() -> float:
        with hardware.autocast():
            loss = network(batch)["loss"]
        loss.backward()
        updater.step()
        updater.zero_grad()
        return loss.item()  # waits for the device

    return step


def medians(steps: dict[str, Step], repeats: int) -> dict[str, float]:
    rounds = [{name: timed(step)[0] for name, step in steps.items()} for _ in range(WARM_UP + repeats)][WARM_UP:]
    return {name: statistics.median(times[name] for times in rounds) for name in steps}


def print_against_first(backbone: str, seconds: dict[str, float]) -> None:
    print("| Backbone | Step | Milliseconds | Against the first |\n| --- | --- | ---: | ---: |")
    for name, own in seconds.items():
        print(f"| {backbone} | {name} | {1000 * own:.0f} | {own / next(iter(seconds.values())):.2f}x |", flush=True)
