"""VGG or AlexNet as a trunk that keeps its two hidden dense layers."""

from pathlib import Path

from torch import Tensor, nn

from weakloc.errors import WeaklocError
from weakloc.models.weights import create


class DenseTrunk(nn.Module):
    """Its features are the last convolution's, before their pooling."""

    def __init__(self, name: str, weights: Path | None) -> None:
        super().__init__()
        self.net = create(name, weights)
        layers = getattr(self.net, "features", None)
        if not isinstance(layers, nn.Sequential) or not isinstance(layers[-1], nn.MaxPool2d):
            raise WeaklocError(f"options.dense: {name} has no dense layers to keep, as VGG and AlexNet have")
        self.config, self.channels = self.net.pretrained_cfg, self.net.head_hidden_size
        self.net.reset_classifier(0)

    def forward(self, images: Tensor) -> Tensor:
        return self.net.features[:-1](images)

    def embed(self, features: Tensor) -> Tensor:
        """fc7, after its ReLU."""
        return self.net.forward_head(self.net.features[-1](features), pre_logits=True)
