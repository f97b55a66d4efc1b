"""Linear classifiers of all classes at once: one-vs-rest SVMs, or a softmax, on features and a bag of words."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

FOLDS, ITERATIONS, CHUNK = 3, 200, 16_384


@dataclass(frozen=True)
class Examples:
    features: Tensor  # N x K
    words: Tensor  # N x L indices, padded with 0
    signs: Tensor  # N x classes: 1 if present, -1 if absent, 0 if unsure

    def __getitem__(self, chosen: Tensor | slice) -> "Examples":
        return Examples(self.features[chosen], self.words[chosen], self.signs[chosen])


@dataclass(frozen=True)
class Linear:
    weight: Tensor  # classes x K
    bias: Tensor
    word_weight: Tensor  # vocabulary x classes

    def __call__(self, examples: Examples) -> Tensor:
        return nn.functional.linear(examples.features, self.weight, self.bias) + bag(examples.words, self.word_weight)


def bag(words: Tensor, word_weight: Tensor) -> Tensor:
    return nn.functional.embedding_bag(words, word_weight, mode="sum", padding_idx=0)


def fitted(examples: Examples, cost: float, softmax: bool, vocabulary: int) -> Linear:
    """Minimizes |w|^2 / 2 + C sum max(0, 1 - y s)^2, as LIBLINEAR does by default; or C times the cross-entropies.

    C applies to features that are centred and scaled to a mean square length of 1. Both are folded into the result.
    """
    (count, width), classes = examples.features.shape, examples.signs.shape[1]
    mean = examples.features.mean(0)
    scale = (examples.features - mean).square().sum(1).mean().sqrt().clamp(min=1e-12)
    scaled = Examples((examples.features - mean) / scale, examples.words, examples.signs)
    shapes = (classes, width), (classes,), (vocabulary, classes)
    model = Linear(*(mean.new_zeros(shape, requires_grad=True) for shape in shapes))
    parameters = list(vars(model).values())
    solver = torch.optim.LBFGS(parameters, max_iter=ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        solver.zero_grad()
        (total := torch.stack([one.square().sum() for one in parameters]).sum() / (2 * cost * count)).backward()
        for start in range(0, count, CHUNK):
            some = scaled[start : start + CHUNK]
            if softmax:
                loss = nn.functional.cross_entropy(model(some), some.signs.argmax(1), reduction="sum")
            else:
                loss = ((1 - some.signs * model(some)).relu() * some.signs.abs()).square().sum()
            (loss / count).backward()
            total = total.detach() + loss.detach() / count
        return total

    solver.step(objective)
    weight = model.weight.detach() / scale
    return Linear(weight, model.bias.detach() - weight @ mean, model.word_weight.detach())


def best_cost(examples: Examples, costs: list[float], softmax: bool, vocabulary: int) -> float:
    """By cross-validation: of accuracy, or with several labels of the SVMs' loss."""
    if len(costs) == 1 or len(examples.signs) < FOLDS:
        return costs[0]
    folds = (torch.randperm(len(examples.signs)) % FOLDS).to(examples.signs.device)
    present = examples.signs > 0

    def merit(cost: float) -> float:
        scores = torch.empty_like(examples.signs, dtype=torch.float32)
        for fold in range(FOLDS):
            scores[folds == fold] = fitted(examples[folds != fold], cost, softmax, vocabulary)(examples[folds == fold])
        if (present.sum(1) == 1).all():
            return present.gather(1, scores.argmax(1, keepdim=True)).float().mean().item()
        return -((1 - examples.signs * scores).relu() * examples.signs.abs()).square().mean().item()

    return max(costs, key=merit)
