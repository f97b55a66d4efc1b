"""The spatial-aware token (Wu et al., ICCV 2023).

A learned token joins the sequence. In the last blocks, its attention logits P give each key a gate,
g_j = sigmoid(mean over heads of P[spatial, j]), which scales column j of the attention after the softmax. The map M is
the mean of those gates, for every class. The classifier is TS-CAM's, and with G a slight blur of M:

    loss = cross-entropy + |mean(M) - area| + mean(G (1 - G))
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.errors import WeaklocError
from weakloc.methods.attention import TransformerOptions
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.methods.ts_cam import SemanticHead
from weakloc.models.vit import Transformer, finish_block, split_heads
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings

BLUR_SIDE, BLUR_CENTRE = 0.0513, 0.8975


class Options(TransformerOptions):
    area: Share = 0.25  # the share of a batch that is to be foreground
    gated_blocks: PositiveInt = 3


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.options = options
        self.backbone = Transformer(setup.backbone_name, setup.weights, setup.size, options.drop_path)
        self.normalize_like(self.backbone.config)
        if options.gated_blocks > (depth := len(self.backbone.blocks)):
            raise WeaklocError(f"gated_blocks is {options.gated_blocks}, but {setup.backbone} has {depth} blocks")
        self.spatial_token, self.spatial_pos_embed = (
            nn.Parameter(nn.init.trunc_normal_(torch.empty(1, 1, self.backbone.width), std=0.02)) for _ in range(2)
        )
        self.head = SemanticHead(self.backbone.width, setup.classes, options.zero_head)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        logits, foreground = self._run(batch.images)
        terms = self.classification_terms(logits, batch, self.options.label_smoothing)
        area, softness = foreground.mean(), indecision(foreground)
        loss = terms["loss"] + (area - self.options.area).abs() + softness
        return terms | {"loss": loss, "area": area, "indecision": softness}

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        logits, foreground = self._run(images)
        return Prediction(logits, lambda classes: foreground)

    def _run(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and M as B x 1 x h x w."""
        backbone, first_gated = self.backbone, -self.options.gated_blocks
        spatial = backbone.net.norm_pre(self.spatial_token + self.spatial_pos_embed).expand(len(images), -1, -1)
        tokens = backbone.net.blocks[:first_gated](torch.cat([backbone.embed(images), spatial], 1))
        gates = []
        for block in backbone.blocks[first_gated:]:
            heads = split_heads(block, tokens)
            gates.append(heads.logits_of(-1).mean(1).sigmoid())
            # Scaling column j of the attention is scaling value j, so the fused kernel still serves.
            values = heads.values * gates[-1][:, None, :, None].to(heads.values.dtype)
            tokens = finish_block(block, tokens, heads._replace(values=values))
        patches = slice(backbone.prefix, -1)
        features = backbone.on_grid(backbone.net.norm(tokens[:, patches]), images)
        return self.head.logits(features), backbone.on_grid(torch.stack(gates).mean(0)[:, patches], images)


def indecision(maps: Tensor) -> Tensor:
    """mean(G (1 - G)), with G the maps blurred under zero padding. It is least for maps of 0 and 1 in large pieces."""
    padded = nn.functional.pad(maps, (1, 1, 1, 1))
    across = BLUR_CENTRE * padded[..., 1:-1] + BLUR_SIDE * (padded[..., :-2] + padded[..., 2:])
    blurred = BLUR_CENTRE * across[..., 1:-1, :] + BLUR_SIDE * (across[..., :-2, :] + across[..., 2:, :])
    return (blurred * (1 - blurred)).mean()
