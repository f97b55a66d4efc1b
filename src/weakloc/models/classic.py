"""The CAM paper's networks that timm lacks, registered with it: AlexNet, GoogLeNet and Network in Network.

The first two are torchvision's, under its names for the weights.
"""

from typing import Any

import torch
from timm.models import build_model_with_cfg, generate_default_cfgs, register_model
from torch import Tensor, nn
from torchvision import models

IMAGENET = {
    "num_classes": 1000,
    "input_size": (3, 224, 224),
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}
default_cfgs = generate_default_cfgs(
    {
        "alexnet.tv_in1k": IMAGENET | {"url": models.AlexNet_Weights.IMAGENET1K_V1.url, "classifier": "classifier.6"},
        # torchvision's `transform_input` amounts to these statistics.
        "googlenet.tv_in1k": IMAGENET
        | {
            "url": models.GoogLeNet_Weights.IMAGENET1K_V1.url,
            "classifier": "fc",
            "mean": (0.5,) * 3,
            "std": (0.5,) * 3,
        },
        "nin.untrained": IMAGENET | {"classifier": "fc"},
    }
)


def _stages(*stages: tuple[str, int, int]) -> list[dict[str, Any]]:
    return [{"module": module, "num_chs": channels, "reduction": stride} for module, channels, stride in stages]


class AlexNet(models.AlexNet):
    num_features, head_hidden_size = 256, 4096

    def __init__(self, num_classes: int = 1000, in_chans: int = 3) -> None:
        super().__init__(num_classes)
        self.feature_info = _stages(("features.4", 192, 8), ("features.11", 256, 16), ("features.12", 256, 32))

    def forward_features(self, images: Tensor) -> Tensor:
        return self.features(images)

    def forward_head(self, features: Tensor, pre_logits: bool = False) -> Tensor:
        return (self.classifier[:-1] if pre_logits else self.classifier)(self.avgpool(features).flatten(1))

    def get_classifier(self) -> nn.Module:
        return self.classifier[-1]

    def reset_classifier(self, num_classes: int) -> None:
        self.classifier[-1] = nn.Linear(self.head_hidden_size, num_classes) if num_classes else nn.Identity()


class GoogLeNet(models.GoogLeNet):
    num_features = 1024

    def __init__(self, num_classes: int = 1000, in_chans: int = 3) -> None:
        super().__init__(num_classes, aux_logits=False, init_weights=False)
        self.feature_info = _stages(("inception3b", 480, 8), ("inception4e", 832, 16), ("inception5b", 1024, 32))

    def forward_features(self, images: Tensor) -> Tensor:
        return nn.Sequential(*list(self.children())[:-3])(images)  # all but the pooling, the dropout and the classifier

    def get_classifier(self) -> nn.Module:
        return self.fc


class NetworkInNetwork(nn.Module):
    """Lin et al., ICLR 2014. Its last 1 x 1 convolution and the pooling after it are a pooled linear classifier."""

    num_features = 1024

    def __init__(self, num_classes: int = 1000, in_chans: int = 3) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *self._block(in_chans, 96, 11, 4),
            nn.MaxPool2d(3, 2, 1),
            *self._block(96, 256, 5, 1),
            nn.MaxPool2d(3, 2, 1),
            *self._block(256, 384, 3, 1),
            nn.MaxPool2d(3, 2, 1),
            nn.Dropout(0.5),
            *self._block(384, 1024, 3, 1)[:-2],
        )
        self.fc = nn.Linear(1024, num_classes)
        self.feature_info = _stages(("features.12", 256, 8), ("features.19", 384, 16), ("features.25", 1024, 32))

    def forward_features(self, images: Tensor) -> Tensor:
        return self.features(images)

    def forward(self, images: Tensor) -> Tensor:
        return self.fc(self.features(images).mean((2, 3)))

    def get_classifier(self) -> nn.Module:
        return self.fc

    @staticmethod
    def _block(before: int, channels: int, kernel: int, stride: int) -> list[nn.Module]:
        convs = [
            nn.Conv2d(before, channels, kernel, stride, kernel // 2),
            *(nn.Conv2d(channels, channels, 1) for _ in range(2)),
        ]
        for conv in convs:  # it has no normalization, so the signal must keep its scale from the start
            nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
        return [layer for conv in convs for layer in (conv, nn.ReLU(inplace=True))]


def _without_auxiliary_heads(weights: dict[str, torch.Tensor], model: nn.Module) -> dict[str, torch.Tensor]:
    return {name: tensor for name, tensor in weights.items() if not name.startswith("aux")}


def _build(kind: type[nn.Module], name: str, pretrained: bool, options: dict[str, Any]) -> nn.Module:
    cut = {"flatten_sequential": True, "out_indices": (0, 1, 2)}
    return build_model_with_cfg(
        kind, name, pretrained, feature_cfg=cut, pretrained_filter_fn=_without_auxiliary_heads, **options
    )


@register_model
def alexnet(pretrained: bool = False, **options: Any) -> nn.Module:
    return _build(AlexNet, "alexnet", pretrained, options)


@register_model
def googlenet(pretrained: bool = False, **options: Any) -> nn.Module:
    return _build(GoogLeNet, "googlenet", pretrained, options)


@register_model
def nin(pretrained: bool = False, **options: Any) -> nn.Module:
    return _build(NetworkInNetwork, "nin", pretrained, options)
