"""The token refinement transformer (Su et al., "Re-Attention Transformer for WSOL", BMVC 2022).

For a backbone of L blocks, with Z_l the tokens after block l:

    m      = sum_{l<L} A_l[0, patches], scaled to sum to 1         preliminary attention
    b      = the strongest tokens that hold just under u of m      selection
    lambda = softmax over b of Linear(Norm(MaskBlock(Z_{L-1})))    importance
    logits = Linear(Norm(Block_L([class token, sum_i lambda_i Z_{L-1},i])))
    M_T    = (1 - b) m + (b . m) lambda                            re-attention
    M_c    = M_T * M_C[c]                                          with M_C from the CAM branch
"""

from copy import deepcopy
from typing import Literal, Self

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.errors import WeaklocError
from weakloc.methods import attention, ts_cam
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models.vit import Transformer
from weakloc.plan.fields import Share


class Options(attention.Options):
    # 1 trains the backbone and the scorer. 2 freezes them and trains the CAM branch. `joint` sums the two losses.
    phase: Literal[1, 2, "joint"] = 1
    selection: Literal["adaptive", "top_k", "fixed"] = "adaptive"
    u: Share = 0.6  # for `adaptive`: a share of the attention, not of the tokens
    k: PositiveInt = 65  # for `top_k`
    tau: PositiveFloat = 1  # for `fixed`: the threshold, in units of uniform attention
    cam_branch: Literal["block", "conv"] = "block"  # the released code's, or the paper's


class MapOptions(ts_cam.MapOptions):
    re_attention: bool = True  # without it, m stands in for M_T


def select(mass: Tensor, options: Options) -> Tensor:
    """b, from B x N attention that sums to 1. The strongest token is always kept."""
    ranked, order = mass.sort(dim=1, descending=True, stable=True)
    rank = torch.arange(mass.shape[1], device=mass.device)
    if options.selection == "adaptive":
        kept = ranked.cumsum(1) < options.u
    elif options.selection == "top_k":
        kept = (rank < options.k).expand_as(order)
    else:
        kept = ranked > options.tau / mass.shape[1]
    return torch.zeros_like(order, dtype=torch.bool).scatter(1, order, kept | (rank == 0))


def re_attend(mass: Tensor, selected: Tensor, importance: Tensor) -> Tensor:
    """M_T: the selected tokens' attention is shared out again by importance, and the others keep theirs."""
    return torch.where(selected, (mass * selected).sum(1, keepdim=True) * importance, mass)


class Scorer(nn.Module):
    """Gives lambda. Its block and norm start as copies of the backbone's last."""

    def __init__(self, backbone: Transformer, zero: bool) -> None:
        super().__init__()
        self.block, self.norm = deepcopy(backbone.blocks[-1]), deepcopy(backbone.net.norm)
        self.score = nn.Linear(backbone.width, 1, bias=False)  # a softmax cancels a bias
        if zero:
            nn.init.zeros_(self.score.weight)
        else:
            nn.init.trunc_normal_(self.score.weight, std=0.02)

    def forward(self, patches: Tensor, selected: Tensor) -> Tensor:
        # The paper's matrix B = 1 b^T + diag(1 - b) also lets an unselected token see itself. Such a token's
        # importance is 0 whatever it sees, so masking the keys gives the same lambda without an N x N mask.
        refined = self.block(patches, attn_mask=selected[:, None, None])
        return self.score(self.norm(refined)).squeeze(2).float().masked_fill(~selected, -torch.inf).softmax(1)


class CamBranch(nn.Module):
    """The released code gives it Z_{L-2} and a block of its own. In the paper it convolves Z_{L-1}."""

    def __init__(self, backbone: Transformer, options: Options, classes: int) -> None:
        super().__init__()
        own = [backbone.blocks[-1], backbone.net.norm] if options.cam_branch == "block" else []
        self.depth = len(backbone.blocks) - (2 if own else 1)  # of the tokens that it reads
        self.refine = nn.Sequential(*deepcopy(own))
        self.head = ts_cam.SemanticHead(backbone.width, classes, options.zero_head)


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.options = options
        self.backbone, self.head = attention.backbone_and_head(options, setup)
        self.normalize_like(self.backbone.config)
        self.scorer = Scorer(self.backbone, options.zero_head)
        self.cam = None if options.phase == 1 else CamBranch(self.backbone, options, setup.classes)
        for module in self._frozen():
            module.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen():
            module.eval()
        return self

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        smoothing = self.options.label_smoothing
        if self.cam and self.options.phase == 2:
            tokens = self.backbone.net.blocks[: self.cam.depth](self.backbone.embed(batch.images))
            logits = self.cam.head.logits(self._cam_features(self.cam, tokens, batch.images))
            return self.classification_terms(logits, batch, smoothing)
        for_cam, tokens, mass = self._encode(batch.images)
        selected = select(mass, self.options)
        terms = self.classification_terms(self._classify(tokens, selected)[0], batch, smoothing)
        if self.cam:
            logits = self.cam.head.logits(self._cam_features(self.cam, for_cam, batch.images))
            terms["loss"] = terms["loss"] + self.classification_terms(logits, batch, smoothing)["loss"]
        return terms | {"selected": selected.float().mean()}

    def predict(self, images: Tensor, options: MapOptions) -> Prediction:
        for_cam, tokens, mass = self._encode(images)
        selected = select(mass, self.options)
        logits, importance = self._classify(tokens, selected)
        focus = self.backbone.on_grid(re_attend(mass, selected, importance) if options.re_attention else mass, images)
        focus = ts_cam.despiked(focus) if options.despike else focus
        if not self.cam and options.map == "cam":
            raise WeaklocError("maps.map is cam, but a run of phase 1 has no CAM branch")
        if not self.cam or options.map == "attention":
            return Prediction(logits, lambda classes: focus)
        head, features = self.cam.head, self._cam_features(self.cam, for_cam, images)
        return Prediction(logits, lambda classes: ts_cam.couple(focus, head.maps(features, classes), options))

    def _frozen(self) -> list[nn.Module]:
        return [self.backbone, self.scorer, self.head] if self.options.phase == 2 else []

    def _encode(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The tokens that the CAM branch reads, Z_{L-1}, and m."""
        depth = self.cam.depth if self.cam else 0
        for_cam, early = self.backbone.attend(self.backbone.embed(images), slice(depth))
        tokens, late = self.backbone.attend(for_cam, slice(depth, -1))
        total = early + late
        return for_cam, tokens, total / total.sum(1, keepdim=True)

    def _classify(self, tokens: Tensor, selected: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and lambda."""
        prefix, patches = tokens.tensor_split([self.backbone.prefix], 1)
        importance = self.scorer(patches, selected)
        fused = importance[:, None] @ patches
        last = self.backbone.blocks[-1](torch.cat([prefix, fused], 1))
        return self.head(self.backbone.net.norm(last[:, 0])), importance

    def _cam_features(self, branch: CamBranch, tokens: Tensor, images: Tensor) -> Tensor:
        return self.backbone.on_grid(branch.refine(tokens)[:, self.backbone.prefix :], images)
