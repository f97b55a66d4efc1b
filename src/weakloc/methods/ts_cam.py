"""Token semantic coupled attention map (Gao et al., ICCV 2021).

A 3 x 3 convolution of the last patch tokens gives a map S_c for each class, whose mean is the class's logit. At test
time it is multiplied by the class token's attention: M_c = S_c * sum_l A_l[0, patches]. S_c alone is CAM on a ViT.
"""

from typing import Literal

import torch
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.methods.attention import TransformerOptions
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models.vit import Transformer
from weakloc.plan.schema import MapSettings


class Options(TransformerOptions):
    pass


class MapOptions(MapSettings):
    map: Literal["product", "attention", "cam"] = "product"
    # Neither TS-CAM nor TRT does these two.
    relu: bool = False  # drop the class map's negative values
    despike: bool = False  # flatten the lone background tokens that soak up attention


class SemanticHead(nn.Conv2d):
    """The 3 x 3 convolution to class maps. Neither of its uses computes the maps of all classes."""

    bias: nn.Parameter

    def __init__(self, width: int, classes: int, zero: bool) -> None:
        super().__init__(width, classes, 3, padding=1)
        if zero:
            nn.init.zeros_(self.weight)
            nn.init.zeros_(self.bias)

    def logits(self, features: Tensor) -> Tensor:
        """The spatial mean of the convolution, as its kernel times the mean of what each of the nine taps sees."""
        rows, columns = (_seen_by_taps(side, features) for side in features.shape[2:])
        seen = torch.einsum("ih,bdhw,jw->bdij", rows, features, columns) / features[0, 0].numel()
        return nn.functional.conv2d(seen, self.weight, self.bias).flatten(1)

    def maps(self, features: Tensor, classes: Tensor) -> Tensor:
        """S_c for B x M classes."""
        weight, bias = self.weight[classes.flatten()], self.bias[classes.flatten()]
        stacked = nn.functional.conv2d(features.flatten(0, 1), weight, bias, padding=1, groups=len(features))
        return stacked.unflatten(0, classes.shape)


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.smoothing = options.label_smoothing
        self.backbone = Transformer(setup.backbone_name, setup.weights, setup.size, options.drop_path)
        self.normalize_like(self.backbone.config)
        self.head = SemanticHead(self.backbone.width, setup.classes, options.zero_head)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        features = self.backbone.on_grid(self.backbone(batch.images)[:, self.backbone.prefix :], batch.images)
        return self.classification_terms(self.head.logits(features), batch, self.smoothing)

    def predict(self, images: Tensor, options: MapOptions) -> Prediction:
        backbone = self.backbone
        tokens, attention = backbone.attend(backbone.embed(images))
        features = backbone.on_grid(backbone.net.norm(tokens[:, backbone.prefix :]), images)
        focus = backbone.on_grid(attention, images)
        focus = despiked(focus) if options.despike else focus
        return Prediction(
            self.head.logits(features), lambda classes: couple(focus, self.head.maps(features, classes), options)
        )


def couple(attention: Tensor, class_maps: Tensor, options: MapOptions) -> Tensor:
    if options.map == "attention":
        return attention
    class_maps = class_maps.relu() if options.relu else class_maps
    return class_maps if options.map == "cam" else attention * class_maps


def despiked(maps: Tensor) -> Tensor:
    """Cap each cell at its third strongest neighbour. Blocks of 2 x 2 cells stay; lone cells and thin lines go."""
    around = nn.functional.unfold(maps, 3, padding=1)[:, [0, 1, 2, 3, 5, 6, 7, 8]]
    return maps.minimum(around.topk(3, 1).values[:, -1].view(maps.shape))


def _seen_by_taps(side: int, like: Tensor) -> Tensor:
    """3 x side. Under zero padding the first tap never sees the last cell, nor the last tap the first."""
    cells = torch.arange(side, device=like.device)
    return torch.stack([cells < side - 1, cells >= 0, cells > 0]).to(like.dtype)
