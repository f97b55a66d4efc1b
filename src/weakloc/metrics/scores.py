"""Stored scores: each image's outcome, and the metrics that follow from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.metrics import summary
from weakloc.metrics.names import ERROR
from weakloc.metrics.summary import Estimate

REPLICATES = "replicates/"


@dataclass(frozen=True)
class Scores:
    outcomes: storage.Arrays
    estimates: dict[str, Estimate]
    header: storage.Header

    @classmethod
    def of(cls, outcomes: storage.Arrays, header: storage.Header) -> "Scores":
        return cls(outcomes, summary.estimates(outcomes), header)

    def save(self, path: Path) -> None:
        replicates = {REPLICATES + name: estimate.replicates for name, estimate in self.estimates.items()}
        values = {name: estimate.value for name, estimate in self.estimates.items()}
        storage.save(path, "scores", self.outcomes | replicates, self.header | {"metrics": values})

    @classmethod
    def load(cls, path: Path) -> "Scores":
        arrays, header = storage.load(path, "scores")
        estimates = {
            name: Estimate(value, arrays.pop(REPLICATES + name)) for name, value in header.pop("metrics").items()
        }
        return cls(arrays, estimates, header)

    def __len__(self) -> int:
        return len(self.outcomes["non_finite"])

    def estimate(self, metric: str) -> Estimate | None:
        """None where the method or the data does not allow the metric."""
        found = self.estimates.get(metric.removesuffix(ERROR))
        return Estimate(100 - found.value, 100 - found.replicates) if found and metric.endswith(ERROR) else found

    def headline(self) -> str:
        return ", ".join(f"{name} {e.value:.1f}" for name, e in self.estimates.items() if not name.startswith("miss"))

    def box_accuracy(self) -> np.ndarray:
        """At each threshold, the percentage of images whose largest box has IoU >= 0.5."""
        return 100 * summary.curves(self.outcomes)[summary.LARGEST, summary.HALF] / len(self)
