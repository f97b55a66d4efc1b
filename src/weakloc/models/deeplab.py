"""DeepLab-LargeFOV (Chen et al., ICLR 2015) from a stock VGG, and a light segmenter of the same kind on any CNN."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from weakloc.models.cnn import Trunk
from weakloc.models.weights import create

FIELD = 96  # pixels between the taps of fc6


class LargeFov(nn.Module):
    """Stride 8: the last two poolings keep the resolution, and the convolutions after them are dilated."""

    channels = 1024

    def __init__(self, name: str, weights: Path | None) -> None:
        super().__init__()
        vgg, pools = create(name, weights), 0
        self.config, self.features = vgg.pretrained_cfg, vgg.features
        for at, layer in enumerate(self.features):
            if isinstance(layer, nn.MaxPool2d):
                self.features[at] = nn.MaxPool2d(3, 2 if (pools := pools + 1) <= 3 else 1, 1)
            elif isinstance(layer, nn.Conv2d) and pools == 4:
                layer.dilation = layer.padding = 2, 2
        self.features.append(nn.AvgPool2d(3, 1, 1))
        self.fc6 = nn.Conv2d(vgg.num_features, 1024, 3, padding=FIELD // 8, dilation=FIELD // 8)
        self.fc7 = nn.Conv2d(1024, 1024, 1)
        if weights:  # every fourth unit of the dense layers, and every third tap of the first
            with torch.no_grad():
                self.fc6.weight.copy_(vgg.pre_logits.fc1.weight[::4, :, ::3, ::3])
                self.fc7.weight.copy_(vgg.pre_logits.fc2.weight[::4, ::4])
            self.fc6.bias, self.fc7.bias = (
                nn.Parameter(fc.bias[::4].clone()) for fc in (vgg.pre_logits.fc1, vgg.pre_logits.fc2)
            )

    def forward(self, images: Tensor) -> Tensor:
        features = self.features(images)
        for layer in (self.fc6, self.fc7):
            features = nn.functional.dropout(layer(features).relu(), 0.5, self.training)
        return features


def segmenter(name: str, weights: Path | None, size: int, stride: int, labels: int) -> tuple[Any, nn.Conv2d]:
    """A trunk, and its classifier of cells."""
    trunk = LargeFov(name, weights) if name.startswith("vgg") else Trunk(name, weights, size, stride, "dilate")
    head = nn.Conv2d(trunk.channels, labels, 1)
    nn.init.normal_(head.weight, std=0.01)
    nn.init.zeros_(head.get_parameter("bias"))
    return trunk, head
