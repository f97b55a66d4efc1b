"""Plain transformer attention: a ViT fine-tuned through its class token, the "Transformer" baseline of TRT.

With A_l the attention of block l, averaged over heads, the map is sum_l A_l[0, patches] for every class.
"""

from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.errors import WeaklocError
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models.vit import Transformer
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict


class TransformerOptions(Strict):
    drop_path: Share = 0.1  # stochastic depth, rising to this in the last block
    label_smoothing: Share = 0
    zero_head: bool = False  # start a new classifier at 0: what a short training leaves of a random start is noise


class Options(TransformerOptions):
    pretrained_head: bool = False  # keep the backbone's classifier, whose classes must be the dataset's


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.smoothing = options.label_smoothing
        self.backbone, self.head = backbone_and_head(options, setup)
        self.normalize_like(self.backbone.config)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        return self.classification_terms(self.head(self.backbone(batch.images)[:, 0]), batch, self.smoothing)

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        tokens, attention = self.backbone.attend(self.backbone.embed(images))
        logits = self.head(self.backbone.net.norm(tokens[:, 0]))
        return Prediction(logits, lambda classes: self.backbone.on_grid(attention, images))


def backbone_and_head(options: Options, setup: Setup) -> tuple[Transformer, nn.Linear]:
    """A transformer, and the linear classifier of its class token."""
    backbone = Transformer(setup.backbone_name, setup.weights, setup.size, options.drop_path, options.pretrained_head)
    if not options.pretrained_head:
        head = nn.Linear(backbone.width, setup.classes)
        nn.init.trunc_normal_(head.weight, std=0.02)  # as in DeiT
        nn.init.zeros_(head.bias)
        if options.zero_head:
            nn.init.zeros_(head.weight)
        return backbone, head
    head, backbone.net.head = backbone.net.head, nn.Identity()
    if (known := getattr(head, "out_features", 0)) != setup.classes:
        raise WeaklocError(
            f"pretrained_head: {setup.backbone} classifies {known} classes, but the dataset has {setup.classes}"
        )
    return backbone, head
