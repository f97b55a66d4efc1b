"""A GAIN step against the per-image, per-class fp32 loop that the paper describes, on the same images.

    python -m benchmarks.gain [BACKBONE...]

The images have 1.5 classes on average, as VOC's do. The loop updates once for all of them, which favours it.
"""

import sys

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from benchmarks import steps
from weakloc.data.loading import Batch
from weakloc.methods.gain import Network
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe
from weakloc.training import device

BATCH, SIDE, CLASSES, REPEATS = 8, 224, 20, 3


def by_the_paper(network: Network, batch: Batch) -> steps.Step:
    updater = torch.optim.SGD(network.eval().parameters(), 5e-5, momentum=0.9)

    def step() -> float:
        for image, present in zip(batch.images.contiguous().split(1), batch.present, strict=True):
            features = network.features(image)
            logits = network.classify(features)[0]
            loss = binary_cross_entropy_with_logits(logits, present.float())
            for label in present.nonzero()[:, 0]:
                weights = torch.autograd.grad(logits[label], features, retain_graph=True)[0].mean((2, 3), keepdim=True)
                attention = interpolate((weights * features).sum(1, keepdim=True).relu(), SIDE, mode="bilinear")
                attention = (attention - attention.min()) / (attention.max() - attention.min() + 1e-6)
                erased = image * (1 - torch.sigmoid(10 * (attention - 0.5)))
                loss = loss + network.classify(network.features(erased))[0, label].sigmoid() / present.sum()
            loss.backward()
        updater.step()
        updater.zero_grad()
        return loss.item()

    return step


def main(backbones: list[str]) -> None:
    hardware = device.select()
    present = torch.eye(BATCH, CLASSES, dtype=torch.bool, device=hardware.device)
    present[::2, -1] = True
    batch = steps.random_batch(present, SIDE)
    print(f"{hardware.describe()}. {BATCH} images at {SIDE} pixels\n")
    for backbone in backbones:
        recipe = Recipe(method="gain", dataset="voc", backbone=backbone, options={"dense": backbone.startswith("vgg")})
        ours, theirs = (checkpoint.build(recipe, CLASSES, multi_label=True).to(hardware.device) for _ in range(2))
        for network in (ours, theirs):
            torch.nn.init.normal_(network.head.weight, std=0.01)
        made = {"GAIN": steps.stepper(ours, batch, hardware), "The paper's loop": by_the_paper(theirs, batch)}
        steps.print_against_first(backbone, steps.medians(made, REPEATS))


if __name__ == "__main__":
    main(sys.argv[1:] or ["resnet18", "resnet50"])
