"""Maps of each image's five best classes, against pytorch-grad-cam and torchcam on the same model, all in fp32.

    python -m benchmarks.maps [BACKBONE [IMAGES...]]

Every side goes from normalized images to maps of 224 pixels in [0, 1]. pytorch-grad-cam takes one class of each image
in a call, and has no plain CAM, so its Grad-CAM is the peer of both. torchcam gets its best use: one forward pass,
and then its extractor for each class.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import timm
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn
from torchcam import methods

from benchmarks.timing import timed
from weakloc.data.demo import scenes
from weakloc.data.images import squash
from weakloc.methods.base import Method
from weakloc.methods.classifier import scaled
from weakloc.models import checkpoint
from weakloc.plan.schema import MapSettings, Recipe
from weakloc.training import device

SIDE, BEST, BATCH = 224, 5, 8


def enlarged(maps: Tensor) -> np.ndarray:
    rectified = maps.detach().relu()
    unit = rectified / rectified.amax((2, 3), keepdim=True).clamp(min=1e-30)
    return scaled(nn.functional.interpolate(unit, SIDE, mode="bilinear")).cpu().numpy()


def ours(network: Method, images: Tensor) -> np.ndarray:
    with torch.no_grad():
        prediction = network.predict(images, MapSettings())
        return enlarged(prediction.maps(prediction.logits.topk(BEST).indices))


def grad_cam(model: nn.Module, images: Tensor) -> np.ndarray:
    """Its first call finds the best class by itself, and leaves the logits."""
    with GradCAM(model, [model.layer4]) as explain:
        maps = [explain(images.contiguous(), None)]
        for labels in explain.outputs.topk(BEST).indices.T[1:].tolist():
            maps.append(explain(images.contiguous(), list(map(ClassifierOutputTarget, labels))))
    return np.stack(maps, 1)


def torchcam(model: nn.Module, gradients: bool, images: Tensor) -> np.ndarray:
    extractor = methods.GradCAM(model, "layer4") if gradients else methods.CAM(model, "layer4", "fc")
    with extractor, torch.set_grad_enabled(gradients):
        logits, kept = model(images.contiguous()), {"retain_graph": True} if gradients else {}
        best = logits.topk(BEST).indices.T.tolist()
        return enlarged(torch.stack([extractor(labels, logits, normalized=False, **kept)[0] for labels in best], 1))


def measured(explain: Callable[[Tensor], np.ndarray], images: Tensor) -> tuple[float, np.ndarray]:
    explain(images[:BATCH])
    return timed(lambda: np.concatenate([explain(batch) for batch in images.split(BATCH)]))


def main(backbone: str = "resnet18.a1_in1k", *counts: int) -> None:
    hardware = device.select()
    model = timm.create_model(backbone, pretrained=True).eval().to(hardware.device)
    print(f"{hardware.describe().rpartition(',')[0]}; {backbone}\n")
    print("| Method | Images | Ours, ms an image | Peer | Its ms | Ratio | Largest difference |")
    print("| --- | ---: | ---: | --- | ---: | ---: | ---: |")
    for count in counts or (8, 80):
        photos = [scenes.photo(np.random.default_rng(at), at)[0] for at in range(count)]
        pixels = torch.from_numpy(np.stack([squash(scenes.encoded(photo), SIDE) for photo in photos]))
        slowest = None
        for method in ("cam", "grad_cam"):
            recipe = Recipe(method=method, dataset="ilsvrc", backbone=backbone, options={"pretrained_head": True})
            network = checkpoint.build(recipe, model.num_classes).eval()
            network.backbone.net.load_state_dict(model.state_dict(), strict=False)
            network.head.load_state_dict(model.fc.state_dict())
            images = hardware.place(network).normalize(pixels.to(hardware.device))
            fast, found = measured(partial(ours, network), images)
            slowest = slowest or measured(partial(grad_cam, model), images)
            peers = {
                "pytorch-grad-cam": slowest,
                "torchcam": measured(partial(torchcam, model, method != "cam"), images),
            }
            for name, (slow, expected) in peers.items():
                times = f"{1000 * fast / count:.1f} | {name} | {1000 * slow / count:.1f} | {slow / fast:.1f}x"
                print(f"| {method} | {count} | {times} | {np.abs(found - expected).max():.1e} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:]))
