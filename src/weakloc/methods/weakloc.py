"""Our own recipe, on the patches x of a frozen self-supervised transformer. See docs/methods/weakloc.md.

In closed form, before the training loop:
1. Objectness o(x) is the regression of "the class token attends to this patch more than to the average one".
2. Class c's evidence e_c(x) is Fisher's discriminant of its patches against the background's. At first a patch belongs
   to its image's classes with weight o(x).
3. Each round relabels the patches by the evidence, smoothed among similar patches, and fits the discriminants again.

The loop then fits a correction to those pseudo-labels: a patch's logits are (0, s (e(x) - 1/2)) + MLP(x).
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid, normalize, one_hot, pad

from weakloc.data.loading import Batch
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods.affinity import closed, enlarged, smoothed
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.methods.discriminants import Spread, Sums, assign, contrasts, gaussian_logits, regression
from weakloc.methods.frozen import Features, Frozen, StoredFeatures
from weakloc.plan.fields import Share
from weakloc.plan.schema import MapSettings
from weakloc.plan.strict import Strict
from weakloc.progress import progress

OBJECTNESS_SHRINKAGE, TOKEN_SHRINKAGE = 0.02, 0.3
SLOPE = 8  # s: the log-odds between the background's mean and a class's
TOKEN_WEIGHT = 0.1  # of the class token's logits beside the patches'. A Gaussian model is far too sure of itself
POOLED_SHARE = 1 / 64  # of an image's patches: its best ones, which say whether it holds a class
DRAWN_SHARE = 1 / 4  # of an image's patches, in a step
CHUNK = 8  # images


class Options(Strict):
    rounds: NonNegativeInt = 3
    shrinkage: PositiveFloat = 1  # of the covariance. More favours whole objects, and then their surroundings
    context: Share = 0.5  # how far a class is set against the background of its own images, and not that of all
    hidden: PositiveInt = 256  # the correction's width
    sample: PositiveInt = 40_000  # the most images whose features are stored, and that the closed forms see


class MapOptions(MapSettings):
    """They shape the segments only."""

    cells: Annotated[int, Field(ge=1, le=4)] = 2  # along a patch's side
    background: PositiveFloat = 0.7  # a factor on its probability. Smoothing wears objects down, and this makes up
    sharpness: Annotated[float, Field(gt=0, le=100)] = 1  # a power of the probabilities, for a CRF that needs sure ones


class Network(Method):
    exclusive: Tensor

    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(setup)
        self.options, self.size, self.classes = options, setup.size, setup.classes
        self.backbone = Frozen(setup)
        self.normalize_like(self.backbone.config)
        width = self.backbone.width
        self.evidence = nn.Linear(width, setup.classes).requires_grad_(False)
        last = nn.Linear(options.hidden, 1 + setup.classes)
        self.correction = nn.Sequential(nn.Linear(width, options.hidden), nn.GELU(), last)
        self.classifier = nn.Linear(width, setup.classes)  # of the class token
        self.register_buffer("exclusive", torch.tensor(True))  # no training image has several labels
        self.calibration = nn.Parameter(torch.tensor([1.0, -1.0]))  # the slope and the offset of the pooled log-odds
        for parameter in last.parameters():
            nn.init.zeros_(parameter)  # so a few photos, which make few steps, leave the closed form nearly as it is
        self.stored: tuple[StoredFeatures, Tensor] | None = None  # with every image's pseudo-labels

    @torch.no_grad()
    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        sample = balanced_sample(pack, rows, self.options.sample)
        stored = StoredFeatures(self.backbone, self.normalize, ResizedImages(pack, sample, self.size))

        def images(label: str) -> Iterator[tuple[Features, Tensor]]:
            for positions in progress(torch.arange(len(sample)).split(CHUNK), label=label):
                present = torch.from_numpy(pack.presence(sample[positions.numpy()]))
                yield self._normed(stored.of(positions)), present.to(self.mean.device)

        self.fit_closed_forms(images)
        if len(sample) == len(rows):
            labels = [self.pseudo_labels(found.patches, present).int() for found, present in images("Labelling")]
            self.stored = stored, torch.cat(labels)

    def fit_closed_forms(self, images: Callable[[str], Iterator[tuple[Features, Tensor]]]) -> None:
        """`images` starts a pass, with this name, over normed features and the classes that are present."""
        width = self.backbone.width
        spread, attended = Spread(width), Sums(1, width)
        token_spread, by_class = Spread(width), Sums(self.classes, width)
        self.exclusive.fill_(True)
        for found, present in images("Finding objects"):
            spread.add(found.patches)
            attended.add(found.patches, found.attention[..., None] > 1)
            token_spread.add(found.token[present.any(1)])
            by_class.add(found.token, normalize(present.float(), p=1))
            self.exclusive &= present.sum(1).max() <= 1
        if not token_spread.count:
            raise WeaklocError("no training image has a label")
        assign(self.classifier, *gaussian_logits(token_spread, by_class, TOKEN_SHRINKAGE))
        weight, bias = (
            value.float().to(self.mean.device) for value in regression(spread, attended, OBJECTNESS_SHRINKAGE)
        )

        for done in range(1 + self.options.rounds):
            groups, contexts = Sums(1 + self.classes, width), Sums(self.classes, width)
            for found, present in images(f"Round {done}"):
                if done:
                    membership = one_hot(self.pseudo_labels(found.patches, present), 1 + self.classes).float()
                else:
                    objects = (found.patches @ weight.T + bias).clamp(0, 1) * present[:, None]
                    membership = with_background(objects, 1 - objects.sum(2, keepdim=True))
                groups.add(found.patches, membership)
                contexts.add(found.patches, membership[..., :1] * present[:, None])
            assign(self.evidence, *contrasts(spread, groups, contexts, self.options.shrinkage, self.options.context))

    def _normed(self, features: Features) -> Features:
        norm = self.backbone.net.norm
        return Features(norm(features.token), norm(features.patches), features.attention)

    def pseudo_labels(self, patches: Tensor, present: Tensor) -> Tensor:
        """B x patches: 0 for the background, and 1 + c for class c."""
        return against_peaks(smoothed(self.evidence(patches), patches) * present[:, None]).argmax(2)

    def patch_logits(self, patches: Tensor) -> Tensor:
        """B x patches x (1 + classes)."""
        return pad(SLOPE * (self.evidence(patches).float() - 0.5), (1, 0)) + self.correction(patches)

    def classify(self, token: Tensor, patch_logits: Tensor) -> Tensor:
        """By each class's best patches, and by the class token where the classes exclude each other."""
        count = max(1, int(patch_logits.shape[1] * POOLED_SHARE))
        best = log_odds(patch_logits.detach())[..., 1:].topk(count, 1).values.mean(1)
        pooled = self.calibration[0] * best + self.calibration[1]
        which = pooled + TOKEN_WEIGHT * self.classifier(token).float()
        if not self.multi_label:
            return which
        # Some images have no label. The patches alone say whether this is one: a few examples would mislead the token.
        joint = pad(pooled.logsumexp(1, keepdim=True) + which.log_softmax(1), (1, 0))
        return torch.where(self.exclusive, log_odds(joint)[:, 1:], pooled)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        if self.stored:
            found, labels = self.stored[0].of(batch.host_positions), self.stored[1][batch.positions]
        else:
            found = self.backbone.features(batch.images)
            labels = self.pseudo_labels(self._normed(found).patches, batch.present)
        drawn = torch.randperm(labels.shape[1], device=labels.device)[: max(1, int(labels.shape[1] * DRAWN_SHARE))]
        token, patches, _ = self._normed(found._replace(patches=found.patches[:, drawn]))
        logits = self.patch_logits(patches)
        patch_loss = cross_entropy(logits.flatten(0, 1), labels[:, drawn].flatten().long())
        terms = self.classification_terms(self.classify(token, logits), batch)
        return terms | {"loss": terms["loss"] + patch_loss, "patch_loss": patch_loss}

    def predict(self, images: Tensor, options: MapOptions) -> Prediction:
        token, patches, _ = self._normed(self.backbone.features(images))
        patch_logits = self.patch_logits(patches)
        logits = self.classify(token, patch_logits)
        priors = logsigmoid(logits) if self.multi_label else logits - logits.amax(1, keepdim=True)

        def weighted(log_priors: Tensor) -> Tensor:
            return patch_logits + pad(log_priors, (1, 0))[:, None]

        def maps(classes: Tensor) -> Tensor:
            """A class's probability, given that it is present. With one label to an image, no other then is."""
            rivals = patch_logits[..., :1]
            if self.multi_label:
                others = (priors.scatter(1, column[:, None], -torch.inf) for column in classes.T)
                rivals = torch.stack([weighted(other).logsumexp(2) for other in others], 2)
            own = patch_logits.take_along_dim(1 + classes[:, None], 2)
            return closed(self.backbone.on_grid(smoothed((own - rivals).sigmoid(), patches), images))

        def segments(present: Tensor | None) -> Tensor:
            coarse = weighted(priors if present is None else present.float().log()).softmax(2)
            colours = images * self.std[:, None, None] + self.mean[:, None, None]
            fine = enlarged(coarse, patches, colours, self.backbone.grid(*images.shape[2:]), options.cells)
            if present is not None:
                fine = against_peaks(fine[:, 1:].flatten(2).mT).mT.reshape(fine.shape)
            fine[:, 0] *= options.background
            return (options.sharpness * fine.log()).softmax(1)

        return Prediction(logits, maps, segments)


def log_odds(logits: Tensor) -> Tensor:
    """log p / (1 - p), for the softmax over the last axis."""
    logs = logits.log_softmax(-1)
    return logs - (-logs.expm1()).clamp(min=1e-6).log()


def with_background(shares: Tensor, background: Tensor) -> Tensor:
    """Probabilities along the last axis, the background first."""
    return normalize(torch.cat([background.clamp(min=0), shares], -1), p=1, dim=-1)


def against_peaks(scores: Tensor) -> Tensor:
    """Scale each class's B x patches x classes scores to 0..1 in each image. The background wins where none is 1/2."""
    scores = (scores - scores.amin(1, keepdim=True).clamp(min=0)).clamp(min=0)
    shares = scores / scores.amax(1, keepdim=True).clamp(min=1e-12)
    return with_background(shares, 1 - shares.amax(2, keepdim=True))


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
