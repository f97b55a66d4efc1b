"""Linear models of features in closed form. Each needs one pass over the data, in memory that does not grow with it."""

import torch
from torch import Tensor, nn

TINY = 1e-12
RULED_OUT = -1e4


class Sums:
    """The weighted sum of the features in each of several groups, and the groups' total weights."""

    def __init__(self, groups: int, width: int) -> None:
        self.weights = torch.zeros(groups, dtype=torch.float64)
        self.features = torch.zeros(groups, width, dtype=torch.float64)

    def add(self, features: Tensor, membership: Tensor) -> None:
        """... x width features, and their ... x groups weights."""
        features, membership = features.flatten(0, -2), membership.flatten(0, -2).float()
        self.weights += membership.sum(0).cpu()
        self.features += (membership.T @ features).cpu()

    def offsets(self, origin: Tensor) -> Tensor:
        """Each group's mean less the origin, or 0 if the group is empty."""
        return (self.features - self.weights[:, None] * origin) / self.weights[:, None].clamp(min=TINY)


class Spread:
    """The mean and the covariance of all the features."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self._sum = torch.zeros(width, dtype=torch.float64)
        self._products = torch.zeros(width, width, dtype=torch.float64)

    def add(self, features: Tensor) -> None:
        features = features.flatten(0, -2)
        self.count += len(features)
        self._sum += features.sum(0).cpu()
        self._products += (features.T @ features).cpu()

    @property
    def mean(self) -> Tensor:
        return self._sum / self.count

    @property
    def covariance(self) -> Tensor:
        return self._products / self.count - self.mean.outer(self.mean)

    def solve(self, matrix: Tensor, shrinkage: float, rows: Tensor) -> Tensor:
        """rows (matrix + shrinkage v I)^-1, where v is the features' mean variance."""
        variance = self.covariance.diagonal().mean().clamp(min=1e-4)  # identical images have none
        return torch.linalg.solve(matrix + shrinkage * variance * torch.eye(len(matrix)), rows.T).T

    def groups(self, sums: Sums) -> tuple[Tensor, Tensor]:
        """The groups' means, and the covariance within them. Each feature's weights must add up to 1."""
        offsets = sums.offsets(self.mean)
        return self.mean + offsets, self.covariance - (offsets.T * sums.weights / self.count) @ offsets


def regression(spread: Spread, sums: Sums, shrinkage: float) -> tuple[Tensor, Tensor]:
    """The weight and the bias of the ridge regression of membership on the features."""
    shares = sums.weights / spread.count
    weight = spread.solve(spread.covariance, shrinkage, sums.features / spread.count - shares.outer(spread.mean))
    return weight, shares - weight @ spread.mean


def contrasts(spread: Spread, sums: Sums, nearby: Sums, shrinkage: float, share: float) -> tuple[Tensor, Tensor]:
    """Fisher's discriminant of each group but the first: 1 at its mean, 0 at its reference, and 0 if it is empty.

    The reference is the first group's mean, moved by `share` towards the mean of the group's own part of `nearby`.
    """
    means, within = spread.groups(sums)
    references = means[0] + share * nearby.offsets(means[0])
    gaps = (means[1:] - references) * (sums.weights[1:, None] > 0)
    weight = spread.solve(within, shrinkage, gaps)
    weight /= (weight * gaps).sum(1, keepdim=True).clamp(min=TINY)
    return weight, -(weight * references).sum(1)


def gaussian_logits(spread: Spread, sums: Sums, shrinkage: float) -> tuple[Tensor, Tensor]:
    """Linear discriminant analysis with equal priors. An empty group is ruled out."""
    means, within = spread.groups(sums)
    weight = spread.solve(within, shrinkage, means - spread.mean)
    return weight, (-(weight * (means + spread.mean)).sum(1) / 2).where(sums.weights > 0, RULED_OUT)


def assign(layer: nn.Linear, weight: Tensor, bias: Tensor) -> None:
    layer.load_state_dict({"weight": weight.float(), "bias": bias.float()})
