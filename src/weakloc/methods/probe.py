"""A linear classifier on frozen features, whose weights give maps as in CAM. The CAM paper's transfer experiments.

Where images come with a text, such as a question, its words are features too.
"""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor, nn

from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods import classifier
from weakloc.methods.base import Prediction, Setup
from weakloc.models import linear
from weakloc.models.feature_cache import FeatureCache, folder_for
from weakloc.plan.schema import MapSettings

MOST_WORDS = 32  # of one text


class Options(classifier.Options):
    loss: Literal["svm", "softmax"] = "svm"
    costs: list[PositiveFloat] = Field(default=[0.1, 1, 10], min_length=1)  # C, chosen by cross-validation
    words: NonNegativeInt = 0  # the size of the table into which words are hashed


class Network(classifier.Classifier):
    word_weight: Tensor
    cost: Tensor

    def __init__(self, options: Options, setup: Setup) -> None:
        super().__init__(options, setup)
        self.options, self.size, self.backbone_name = options, setup.size, setup.backbone
        self.head = nn.Linear(self.head.in_features, setup.classes)
        self.register_buffer("word_weight", torch.zeros(1 + options.words, setup.classes))
        self.register_buffer("cost", torch.zeros(()))

    def prepare(self, pack: Pack, rows: np.ndarray, reads: Mapping[str, Path]) -> None:
        super().prepare(pack, rows, reads)
        signs = (np.where(pack.presence(rows), 1, -1) * ~pack.uncertainty(rows)).astype(np.int8)
        features, signed = (
            torch.from_numpy(array).to(self.mean.device) for array in (self.embeddings(pack, rows), signs)
        )
        examples = linear.Examples(features, self.words(pack, rows), signed)
        kind = self.options.loss == "softmax", len(self.word_weight)
        self.cost.fill_(cost := linear.best_cost(examples, self.options.costs, *kind))
        model = linear.fitted(examples, cost, *kind)
        self.head.load_state_dict({"weight": model.weight, "bias": model.bias})
        self.word_weight.copy_(model.word_weight)

    def embeddings(self, pack: Pack, rows: np.ndarray) -> np.ndarray:
        """Computed once for all probes that have the same trunk and images."""
        images, on = ResizedImages(pack, rows, self.size, None), self.mean.device

        def compute(positions: np.ndarray) -> np.ndarray:
            with torch.no_grad(), self.settled():
                return (
                    self.embed(self.features(self.normalize(torch.from_numpy(images[positions]).to(on)))).cpu().numpy()
                )

        settings = self.options.settings("loss", "costs", "words")
        folder = folder_for(images, [self.backbone, self.neck], self.backbone_name, settings)
        cache = FeatureCache(folder, len(rows), compute, 64 if on.type == "cuda" else 8)
        return cache[np.arange(len(rows))]

    def words(self, pack: Pack, rows: np.ndarray) -> Tensor:
        indices = np.zeros((len(rows), MOST_WORDS if self.options.words else 1), np.int64)
        if self.options.words and "texts" not in pack.notes:
            raise WeaklocError(f"options.words: the images of {pack.title} come with no text")
        for line, row in zip(indices, rows if self.options.words else (), strict=False):
            words = list(dict.fromkeys(re.findall(r"\w+", pack.notes["texts"][row].casefold())))[:MOST_WORDS]
            line[: len(words)] = [1 + zlib.crc32(word.encode()) % self.options.words for word in words]
        return torch.from_numpy(indices).to(self.mean.device)

    def other_logits(self, pack: Pack, rows: np.ndarray) -> Tensor:
        return linear.bag(self.words(pack, rows), self.word_weight)

    def predict(self, images: Tensor, options: MapSettings) -> Prediction:
        features = self.features(images)
        return Prediction(self.classify(features), lambda classes: self.weighted_maps(features, classes))
