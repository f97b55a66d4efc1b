"""All box metrics at 1,000 thresholds, against one OpenCV contour search per threshold.

    python -m benchmarks.boxes

Both sides start from stored maps, so resizing and scaling are timed too. The peer finds the contours once for
MaxBoxAcc and V2 together, and computes its IoUs in one array operation per image.
"""

from functools import partial

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import machine, timed
from tests import oracle
from weakloc.metrics import summary
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import WSOLEVALUATION
from weakloc.parallel import cores

# name, cells a side, noise, images
KINDS = [
    ("7 x 7", 7, 0.1, 200),
    ("14 x 14", 14, 0.1, 200),
    ("28 x 28", 28, 0.1, 100),
    ("224 x 224, speckled", 224, 0.02, 20),
]


def samples(cells: int, noise: float, count: int) -> list[Sample]:
    """A few blobs and some noise, as class maps have, with a true box around the first blob."""
    rng = np.random.default_rng(cells)
    grid = np.stack(np.meshgrid(*2 * [np.linspace(0, 1, cells)]), -1)
    made = []
    for _ in range(count):
        centres, widths = rng.uniform(0.2, 0.8, (3, 2)), rng.uniform(0.08, 0.25, (3, 2))
        blobs = np.exp(-(((grid[..., None, :] - centres) / widths) ** 2).sum(-1) / 2) @ [1, 0.5, 0.3]
        box = (np.concatenate([centres[0] - 1.5 * widths[0], centres[0] + 1.5 * widths[0]]).clip(0, 1) * 223).astype(
            int
        )
        made.append(Sample((blobs + rng.normal(0, noise, blobs.shape)).astype(np.float32), box[None]))
    return made


def ours(made: list[Sample], workers: int) -> np.ndarray:
    outcomes = Scorer(WSOLEVALUATION, threshold=0.2).outcomes(made, lambda sample: sample, workers)
    summary.estimates(outcomes)  # the intervals, which the peer does not have
    return summary.curves(outcomes)


def peer(made: list[Sample]) -> np.ndarray:
    return np.sum([oracle.correct(oracle.normalized(sample.scores), sample.corners) for sample in made], 0)


def main() -> None:
    print(machine())
    cv2.setNumThreads(1)
    ours(samples(7, 0.1, 2), 1)  # compiles
    print(f"| Maps | Peer, ms | Ours, ms | Ratio on one core | Ours on {cores()} cores, ms | Counts |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    for name, cells, noise, count in KINDS:
        made = samples(cells, noise, count)
        with threadpool_limits(1):
            slow, expected = timed(partial(peer, made))
            fast, found = timed(partial(ours, made, 1))
        spread, _ = timed(partial(ours, made * 10, cores()))
        slow, fast, spread = np.array([slow, fast, spread / 10]) * 1000 / count
        verdict = "identical" if np.array_equal(found, expected) else "DIFFERENT"
        print(f"| {name} | {slow:.1f} | {fast:.2f} | {slow / fast:.0f}x | {spread:.2f} | {verdict} |")


if __name__ == "__main__":
    main()
