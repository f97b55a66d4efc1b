"""Seed, expand and constrain (Kolesnikov and Lampert, ECCV 2016): a segmenter that learns from cues and labels.

With p = softmax + 1e-4, renormalized, each loss is computed for each image and averaged:

    seed       -mean log p over the cells with a cue
    expand     -mean log G(c; 0.996) over present c - mean log(1 - max p_c) over absent c - log G(background; 0.999)
    constrain  mean KL(q, p) over the cells, with q the CRF's output, held constant

G(c; d) is the mean of p_c with the weights d^rank. A term with nothing to average over is 0.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.data.records import VOID
from weakloc.errors import WeaklocError
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models.deeplab import segmenter
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict
from weakloc.segmentation import cues
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.segmentation.grid_crf import grid_crf

FLOOR = 1e-4
PAPER_CELLS = 41  # the decays and the CRF's position scales are given for this grid, and rescaled to any other


class Options(Strict):
    stride: Literal[8, 16, 32] = 8  # VGG always has 8
    seed: NonNegativeFloat = 1  # the weights of the three losses
    expand: NonNegativeFloat = 1
    constrain: NonNegativeFloat = 1
    decay: Share = 0.996
    background_decay: Share = 0.999


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.options = options
        self.backbone, self.head = segmenter(
            setup.backbone_name, setup.weights, setup.size, options.stride, 1 + setup.classes
        )
        self.normalize_like(self.backbone.config)

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        if "cues" not in reads:
            raise WeaklocError("this method needs `cues` in its recipe")
        self.cues = torch.from_numpy(cues.load(reads["cues"])).to(self.mean.device)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        options, seeds = self.options, batch.aligned(self.cues)
        grid = seeds.shape[1:]
        logits = nn.functional.interpolate(
            self.head(self.backbone(batch.images)).float(), grid, mode="bilinear"
        ).contiguous()
        chances = floored(logits.softmax(1))
        terms = {
            "seed": seed_loss(chances, seeds),
            "expand": expand_loss(chances, batch.present, options.decay, options.background_decay),
        }
        if options.constrain:
            small = nn.functional.interpolate(batch.images, grid, mode="bilinear", align_corners=True)
            pixels = (255 * (small * self.std[:, None, None] + self.mean[:, None, None])).round()
            terms["constrain"] = constrain_loss(chances, grid_crf(pixels, logits, training_crf(grid[0])))
        return {"loss": torch.stack([getattr(options, name) * term for name, term in terms.items()]).sum(), **terms}

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        logits = self.head(self.backbone(images)).float()
        chances = logits.softmax(1)[:, 1:]

        def segments(present: Tensor | None) -> Tensor:
            if present is None:
                return logits.softmax(1)
            return logits.masked_fill(nn.functional.pad(~present, (1, 0))[..., None, None], -torch.inf).softmax(1)

        return Prediction(
            chances.amax((2, 3)).logit(1e-6),
            lambda classes: chances.take_along_dim(classes[..., None, None], 1),
            segments,
        )


def training_crf(cells: int) -> CrfOptions:
    scale = cells / PAPER_CELLS / 12
    return CrfOptions(appearance_scale=80 * scale, smoothness_scale=3 * scale)


def floored(chances: Tensor) -> Tensor:
    return (chances + FLOOR) / (1 + FLOOR * chances.shape[1])


def seed_loss(chances: Tensor, seeds: Tensor) -> Tensor:
    given = seeds != VOID
    return -_mean_where(chances.gather(1, (seeds * given).long()[:, None])[:, 0].log().flatten(1), given.flatten(1))


def expand_loss(chances: Tensor, present: Tensor, decay: float, background_decay: float) -> Tensor:
    ranked = chances.flatten(2).sort(2, descending=True).values
    exponent = PAPER_CELLS**2 / ranked.shape[2]
    return -(
        _mean_where(rank_pooled(ranked[:, 1:], decay**exponent).log(), present)
        + _mean_where((1 - ranked[:, 1:, 0]).log(), ~present)
        + rank_pooled(ranked[:, 0], background_decay**exponent).log().mean()
    )


def rank_pooled(ranked: Tensor, decay: float) -> Tensor:
    """Of values in falling order. A decay of 0 gives the maximum, and 1 the mean."""
    weights = decay ** torch.arange(ranked.shape[-1], device=ranked.device)
    return (ranked * weights).sum(-1) / weights.sum()


def constrain_loss(chances: Tensor, refined: Tensor) -> Tensor:
    target = nn.functional.normalize(refined.clamp(min=FLOOR), p=1)
    return (target * (target / chances).log()).sum(1).mean()


def _mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    return ((values * chosen).sum(1) / chosen.sum(1).clamp(min=1)).mean()
