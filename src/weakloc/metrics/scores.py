"""Stored scores: each image's outcome, and the metrics that follow from them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from weakloc import storage
from weakloc.metrics import summary
from weakloc.metrics.names import ERROR, PER_CLASS
from weakloc.metrics.summary import Estimate, Statistic

log = logging.getLogger(__name__)
REPLICATES = "replicates/"


@dataclass(frozen=True)
class Scores:
    outcomes: storage.Arrays
    estimates: dict[str, Estimate]
    header: storage.Header

    @classmethod
    def of(cls, outcomes: storage.Arrays, header: storage.Header, classes: Sequence[str] = ()) -> "Scores":
        return cls(outcomes, summary.estimates(outcomes, classes), header)

    def also(self, statistics: Mapping[str, Statistic], images: int) -> "Scores":
        """With further metrics, which take a weight for each image."""
        return replace(self, estimates=self.estimates | summary.bootstrap(statistics, np.arange(images)))

    def save(self, path: Path) -> None:
        replicates = {REPLICATES + name: estimate.replicates for name, estimate in self.estimates.items()}
        values = {name: estimate.value for name, estimate in self.estimates.items()}
        storage.save(path, "scores", self.outcomes | replicates, self.header | {"metrics": values})

    def announce(self, path: Path) -> None:
        """Save them, and log the main ones."""
        self.save(path)
        log.info("%s: %s", self.header["run"]["name"], self.headline())

    @classmethod
    def load(cls, path: Path) -> "Scores":
        arrays, header = storage.load(path, "scores")
        estimates = {
            name: Estimate(value, arrays.pop(REPLICATES + name)) for name, value in header.pop("metrics").items()
        }
        return cls(arrays, estimates, header)

    def __len__(self) -> int:
        return len(self.outcomes["non_finite"])

    @property
    def by_class(self) -> dict[str, int]:
        """The metrics of single classes, each with its number of images."""
        names = [name for name in self.estimates if PER_CLASS in name]
        counts = np.unique(self.outcomes["label"], return_counts=True)[1].tolist() if names else []
        return dict(zip(names, counts, strict=True))

    def count(self, metric: str) -> int:
        return self.by_class.get(metric, len(self))

    def estimate(self, metric: str) -> Estimate | None:
        """None where the method or the data does not allow the metric."""
        if metric in self.estimates:
            return self.estimates[metric]
        found = self.estimates.get(metric.removesuffix(ERROR))
        return Estimate(100 - found.value, 100 - found.replicates) if found else None

    def headline(self) -> str:
        main = (name for name in self.estimates if not name.startswith("miss") and PER_CLASS not in name)
        return ", ".join(f"{name} {self.estimates[name].value:.1f}" for name in main)

    def box_accuracy(self) -> np.ndarray:
        """At each threshold, the percentage of images whose largest box has IoU >= 0.5."""
        return 100 * summary.curves(self.outcomes)[summary.LARGEST, summary.HALF] / len(self)


def over_seeds(seeds: Sequence[Scores], metric: str) -> list[Estimate]:
    """Empty where the method or the data does not allow the metric."""
    return [estimate for scores in seeds if (estimate := scores.estimate(metric))]


def mean_with_interval(estimates: Sequence[Estimate]) -> tuple[float, float, float]:
    """Replicates are paired, so their mean is the bootstrap of the mean over the seeds."""
    replicates = np.mean([estimate.replicates for estimate in estimates], 0)
    return fmean(estimate.value for estimate in estimates), *summary.interval(replicates)
