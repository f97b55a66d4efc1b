"""Our own recipe, on the patches x of a frozen self-supervised transformer. See docs/methods/weakloc.md.

In closed form, before the training loop:
1. Objectness o(x) is the regression of "the class token attends to this patch more than to the average one".
2. Class c's evidence e_c(x) is Fisher's discriminant of its patches against the background's. At first a patch belongs
   to its image's classes with weight o(x).
3. Each round relabels the patches by the evidence, smoothed among similar patches, and fits the discriminants again.

The loop then fits a correction to those pseudo-labels: a patch's logits are (0, s (e(x) - 1/2)) + MLP(x).
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid, normalize, one_hot, pad, scaled_dot_product_attention

from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.methods.discriminants import Spread, Sums, assign, contrasts, gaussian_logits, regression
from weakloc.methods.frozen import Features, Frozen, StoredFeatures
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict
from weakloc.progress import progress

OBJECTNESS_SHRINKAGE = 0.02
SHARPNESS = 8  # s: the log-odds between the background's mean and a class's
TOKEN_WEIGHT = 0.1  # of the class token's logits beside the patches'. A Gaussian model is far too sure of itself
POOLED_SHARE = 1 / 64  # of an image's patches: its best ones, which say whether it holds a class
CHUNK = 16  # images


class Options(Strict):
    rounds: NonNegativeInt = 3
    shrinkage: PositiveFloat = 0.3  # of the covariance. More favours whole objects, and then their surroundings
    temperature: PositiveFloat = 0.1  # of the similarity between patches
    hidden: PositiveInt = 256  # the correction's width
    sample: PositiveInt = 40_000  # the most images whose features are stored, and that the closed forms see


class Network(Method):
    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.options, self.size = options, setup.size
        self.backbone = Frozen(setup)
        self.normalize_like(self.backbone.config)
        width = self.backbone.width
        self.evidence = nn.Linear(width, setup.classes).requires_grad_(False)
        last = nn.Linear(options.hidden, 1 + setup.classes)
        self.correction = nn.Sequential(nn.Linear(width, options.hidden), nn.GELU(), last)
        self.classifier = None if self.multi_label else nn.Linear(width, setup.classes)
        self.calibration = nn.Parameter(torch.tensor([1.0, -1.0]))  # the slope and the offset of the pooled log-odds
        for parameter in last.parameters():
            nn.init.zeros_(parameter)  # so a few photos, which make few steps, leave the closed form nearly as it is
        self.stored: StoredFeatures | None = None

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        sample = balanced_sample(pack, rows, self.options.sample)
        stored = StoredFeatures(self.backbone, self.normalize, ResizedImages(pack, sample, self.size))
        self.stored = stored if len(sample) == len(rows) else None

        def chunks() -> Iterator[tuple[Features, Tensor]]:
            for positions in progress(torch.arange(len(sample)).split(CHUNK), label="Fitting"):
                present = torch.from_numpy(pack.presence(sample[positions.numpy()]))
                yield stored.of(positions), present.to(self.mean.device)

        with torch.no_grad():
            spread, objectness = self._fit_objectness(chunks())
            self._fit_evidence(chunks(), spread, objectness)
            for _ in range(self.options.rounds):
                self._fit_evidence(chunks(), spread)

    def _fit_objectness(self, chunks: Iterator[tuple[Features, Tensor]]) -> tuple[Spread, nn.Linear]:
        """The same pass gives the patches' spread, and the class token's classifier."""
        classes, width = self.evidence.weight.shape
        spread, attended, token_spread, by_class = Spread(width), Sums(1, width), Spread(width), Sums(classes, width)
        for features, present in chunks:
            token, patches = self._split(features)
            spread.add(patches)
            attended.add(patches, features.attention[..., None] > 1)
            token_spread.add(token)
            by_class.add(token, present)
        if self.classifier:
            assign(self.classifier, *gaussian_logits(token_spread, by_class, self.options.shrinkage))
        objectness = nn.Linear(width, 1, device=self.mean.device)
        assign(objectness, *regression(spread, attended, OBJECTNESS_SHRINKAGE))
        return spread, objectness

    def _fit_evidence(
        self, chunks: Iterator[tuple[Features, Tensor]], spread: Spread, objectness: nn.Linear | None = None
    ) -> None:
        """From the objectness if it is given, and otherwise from the evidence so far."""
        classes, width = self.evidence.weight.shape
        sums = Sums(1 + classes, width)
        for features, present in chunks:
            _, patches = self._split(features)
            if objectness:
                weights = objectness(patches).clamp(0, 1) * present[:, None]
                weights = torch.cat([(1 - weights.sum(2, keepdim=True)).clamp(min=0), weights], 2)
                sums.add(patches, weights / weights.sum(2, keepdim=True))
            else:
                sums.add(patches, one_hot(self.pseudo_labels(patches, present), 1 + classes))
        assign(self.evidence, *contrasts(spread, sums, self.options.shrinkage))

    def _split(self, features: Features) -> tuple[Tensor, Tensor]:
        """The class token and the patches, after the final norm."""
        tokens = self.backbone.net.norm(features.tokens)
        return tokens[:, 0], tokens[:, 1:]

    def smoothed(self, patches: Tensor, values: Tensor) -> Tensor:
        """Each patch takes the mean of its image's B x patches x C values, weighted by exp(cosine / temperature)."""
        unit = normalize(patches, dim=2)
        return scaled_dot_product_attention(unit, unit, values, scale=1 / self.options.temperature).float()

    def pseudo_labels(self, patches: Tensor, present: Tensor) -> Tensor:
        """B x patches: 0 for the background, and 1 + c for class c."""
        return against_peaks(self.smoothed(patches, self.evidence(patches)) * present[:, None]).argmax(2)

    def patch_logits(self, patches: Tensor) -> Tensor:
        """B x patches x (1 + classes)."""
        return pad(SHARPNESS * (self.evidence(patches).float() - 0.5), (1, 0)) + self.correction(patches)

    def classify(self, token: Tensor, patch_logits: Tensor) -> Tensor:
        best = patch_logits.detach().log_softmax(2)[..., 1:].topk(max(1, int(patch_logits.shape[1] * POOLED_SHARE)), 1)
        odds = best.values - (-best.values.expm1()).clamp(min=1e-6).log()
        logits = self.calibration[0] * odds.mean(1) + self.calibration[1]
        return logits + TOKEN_WEIGHT * self.classifier(token).float() if self.classifier else logits

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        features = self.stored.of(batch.positions) if self.stored else self.backbone.features(batch.images)
        token, patches = self._split(features)
        logits = self.patch_logits(patches)
        patch_loss = cross_entropy(logits.flatten(0, 1), self.pseudo_labels(patches, batch.present).flatten())
        terms = self.classification_terms(self.classify(token, logits), batch)
        return terms | {"loss": terms["loss"] + patch_loss, "patch_loss": patch_loss}

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        token, patches = self._split(self.backbone.features(images))
        patch_logits = self.patch_logits(patches)
        logits = self.classify(token, patch_logits)
        priors = logsigmoid(logits) if self.multi_label else logits - logits.amax(1, keepdim=True)

        def weighted(log_priors: Tensor) -> Tensor:
            return patch_logits + pad(log_priors, (1, 0))[:, None]

        def maps(classes: Tensor) -> Tensor:
            """A class's probability, given that it is present. With one label to an image, no other then is."""
            own = patch_logits.take_along_dim(1 + classes[:, None], 2)
            rivals = patch_logits[..., :1]
            if self.multi_label:
                others = (priors.masked_fill(one_hot(c, priors.shape[1]).bool(), -torch.inf) for c in classes.T)
                rivals = torch.stack([weighted(other).logsumexp(2) for other in others], 2)
            return self.backbone.on_grid(self.smoothed(patches, (own - rivals).sigmoid()), images)

        def segments(present: Tensor | None) -> Tensor:
            shares = self.smoothed(patches, weighted(priors if present is None else present.float().log()).softmax(2))
            return self.backbone.on_grid(shares if present is None else against_peaks(shares[..., 1:]), images)

        return Prediction(logits, maps, segments)


def against_peaks(scores: Tensor) -> Tensor:
    """From B x patches x classes scores to probabilities, the background first.

    Each class counts relative to its peak in the image, so the background wins where none reaches half of its own.
    """
    shares = scores.clamp(min=0) / scores.amax(1, keepdim=True).clamp(min=1e-12)
    return normalize(torch.cat([1 - shares.amax(2, keepdim=True), shares], 2), p=1, dim=2)


def balanced_sample(pack: Pack, rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, in their order. The classes take turns, so that none is left out."""
    if len(rows) <= most:
        return rows
    seen = np.zeros(len(pack.classes) + 1, np.int64)  # the last counts the images with no label
    shuffled, turns = np.random.default_rng(0).permutation(len(rows)), []
    for position in shuffled:
        labels = pack.labels(rows[position]).tolist() or [-1]
        turns.append(seen[labels].min())
        seen[labels] += 1
    return rows[np.sort(shuffled[np.argsort(turns, kind="stable")[:most]])]
