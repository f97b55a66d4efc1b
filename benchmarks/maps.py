"""Maps of each image's five best classes, against pytorch-grad-cam and torchcam on the same pretrained model.

    python -m benchmarks.maps [BACKBONE [IMAGES...]]

Every side goes from normalized images to maps as it gives them, with its default settings: the peers in fp32, and ours
in the precision of the hardware. torchcam gets its best use: one forward pass, and then its extractor for each class,
at the better of two batch sizes. It takes five turns with ours. pytorch-grad-cam takes one class of each image in a
call, and has no plain CAM, so its Grad-CAM on one batch is the peer of both.
"""

import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import timm
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn
from torchcam import methods

from benchmarks import targets
from benchmarks.timing import Side, heading, in_turns, row, timed
from weakloc.data.demo import scenes
from weakloc.data.images import squash
from weakloc.localization.extract import CPU_BATCH, GPU_BATCH
from weakloc.methods.base import Method
from weakloc.methods.classifier import scaled
from weakloc.models import checkpoint
from weakloc.models.quick import quickened
from weakloc.plan.schema import MapSettings, Recipe
from weakloc.training import device

SIDE, BEST = 224, 5


@torch.no_grad()
def ours(network: Method, images: Tensor) -> tuple[Tensor, Tensor]:
    """The best classes, and their maps."""
    prediction = network.predict(images, MapSettings())
    return (best := prediction.logits.topk(BEST).indices), prediction.maps(best).cpu()


def grad_cam(model: nn.Module, images: Tensor) -> tuple[Tensor, Tensor]:
    """Its first call finds the best class by itself, and leaves the logits."""
    with GradCAM(model, [model.layer4]) as explain:
        maps = [explain(images, None)]
        for labels in (best := explain.outputs.topk(BEST).indices).T[1:].tolist():
            maps.append(explain(images, list(map(ClassifierOutputTarget, labels))))
    return best, torch.from_numpy(np.stack(maps, 1))


def torchcam(model: nn.Module, gradients: bool, images: Tensor) -> tuple[Tensor, Tensor]:
    extractor = methods.GradCAM(model, "layer4") if gradients else methods.CAM(model, "layer4", "fc")
    with extractor, torch.set_grad_enabled(gradients):
        logits, kept = model(images), {"retain_graph": True} if gradients else {}
        best = logits.topk(BEST).indices
        maps = [extractor(labels, logits, normalized=False, **kept)[0] for labels in best.T.tolist()]
        return best, torch.stack(maps, 1).detach().cpu()


class Explainer:
    def __init__(self, who: str, method: str, backbone: str, count: int, batch: int) -> None:
        model = timm.create_model(backbone, pretrained=True).eval().to(on := device.kind())
        recipe = Recipe(method=method, dataset="ilsvrc", backbone=backbone, options={"pretrained_head": True})
        network = checkpoint.build(recipe, model.num_classes).to(on)
        network.backbone.net.load_state_dict(model.state_dict(), strict=False)
        network.head.load_state_dict(model.fc.state_dict())
        photos = [scenes.encoded(scenes.photo(np.random.default_rng(at), at)[0]) for at in range(count)]
        pixels = torch.from_numpy(np.stack([squash(photo, SIDE) for photo in photos])).to(on)
        self.batches = [network.normalize(some) for some in pixels.split(batch)]
        if who == "weakloc":
            self.explain = partial(ours, quickened(network, device.select()))
        else:
            self.explain = partial(torchcam, model, method != "cam") if who == "torchcam" else partial(grad_cam, model)
            self.batches = [images.contiguous() for images in self.batches]
        self.explain(self.batches[0])

    def milliseconds(self) -> float:
        """For an image."""
        seconds, self.found = timed(lambda: list(map(self.explain, self.batches)))
        return 1000 * seconds / sum(map(len, self.batches))

    def results(self) -> tuple[np.ndarray, np.ndarray]:
        """The best classes, and their maps at the image's size in [0, 1]."""
        best, maps = map(torch.cat, zip(*self.found, strict=True))
        unit = maps.relu() / maps.amax((2, 3), keepdim=True).clamp(min=1e-30)
        return best.cpu().numpy(), scaled(nn.functional.interpolate(unit, SIDE, mode="bilinear")).numpy()


def compare(method: str, backbone: str, count: int) -> None:
    batch = CPU_BATCH if device.kind() == "cpu" else GPU_BATCH
    entrants = [("weakloc", count, batch), ("torchcam", count, batch // 4), ("torchcam", count, batch)]
    entrants.append(("pytorch-grad-cam", min(count, batch), batch))
    with ExitStack() as stack:
        sides = [stack.enter_context(Side(Explainer, who, method, backbone, *sizes)) for who, *sizes in entrants]
        times = in_turns(sides[:3], 5, "milliseconds") + in_turns(sides[3:], 1, "milliseconds")
        peaks = [side.megabytes() for side in sides]
        best, found = sides[0].call("results")
        for at in (min(1, 2, key=times.__getitem__), 3):
            classes, expected = sides[at].call("results")
            same = best[: len(classes)] == classes
            agreement = f"{same[:, 0].mean():.1%}", f"{np.abs(found[: len(classes)] - expected)[same].mean():.3f}"
            peer = entrants[at][0], f"{times[at]:.1f}", peaks[at], f"{times[at] / times[0]:.2f}x"
            row(method, count, f"{times[0]:.1f}", peaks[0], *peer, *agreement)
    targets.note("maps", min(times[1:]) / times[0], f"{method}, {count} images")


def main(backbone: str = "resnet18.a1_in1k", *counts: int) -> None:
    heading(
        "Method",
        "Images",
        "Ours, ms an image",
        "MB",
        "Peer",
        "Its ms",
        "MB",
        "Ratio",
        "Same best class",
        "Mean difference",
    )
    for count in counts or (16, 160):
        for method in ("cam", "grad_cam"):
            compare(method, backbone, count)


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:]))
