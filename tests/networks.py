"""Small networks with random weights, and batches for them."""

import torch

from weakloc.data.loading import Batch
from weakloc.models import checkpoint
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings, Recipe

CLASSES = 4


def network(method, backbone="test_resnet", size=64, multi_label=True, **options):
    """With a random head, where a new one is zero."""
    torch.manual_seed(0)
    recipe = Recipe(method=method, dataset="cub", backbone=backbone, size=size, options=options)
    made = checkpoint.build(recipe, CLASSES, multi_label=multi_label)
    for name, parameter in made.named_parameters():
        if not parameter.any() and name.endswith("weight"):
            torch.nn.init.normal_(parameter, std=0.5)
    return made


def batch(present=((1, 0, 1, 0), (0, 1, 0, 0), (0, 0, 0, 1), (0, 0, 0, 0)), size=64):
    present = torch.tensor(present).bool()
    images = torch.randn(len(present), 3, size, size, generator=torch.Generator().manual_seed(1))
    labels = torch.where(present.sum(1) == 1, present.byte().argmax(1), -1)
    return whole_batch(images, labels, present)


def whole_batch(images, labels, present):
    """The first training images, uncropped."""
    positions, size = torch.arange(len(present)), images.shape[-1]
    return Batch(
        images, labels, present, positions, torch.arange(size).expand(len(present), 2, -1), 0, size, present, positions
    )


def predicted(method, made, images, **options):
    """The logits, and the maps of every class."""
    with torch.no_grad():
        prediction = made.eval().predict(images, METHODS.options(method, "MapOptions", MapSettings).parse(options))
        return prediction.logits, prediction.maps(torch.arange(CLASSES).expand(len(images), -1))


def gradients(made, loss):
    names, parameters = zip(*made.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(loss, parameters, allow_unused=True), strict=True))
