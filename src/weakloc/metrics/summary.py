"""Metrics over a split, in percent, with bootstrap intervals.

Each metric is written once, as a function of a weight per image. Weights of 1 give its value, and the
counts of a resampling give a replicate.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from weakloc.errors import WeaklocError
from weakloc.metrics import pixels
from weakloc.metrics.boxes import BoxKind
from weakloc.metrics.names import PER_CLASS
from weakloc.metrics.protocols import IOU_LEVELS, THRESHOLDS, cut_at
from weakloc.storage import Arrays

REPLICATES = 1000
BLOCK = 2048  # images
LARGEST, ANY = 0, 1
INTERSECTION, UNION = 0, 1
HALF = IOU_LEVELS.index(0.5)

Statistic = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: np.ndarray


def interval(replicates: np.ndarray) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.percentile(replicates, [2.5, 97.5])
    return float(low), float(high)


def curves(outcomes: Arrays) -> np.ndarray:
    """Images correct: (largest contour, any contour) x IoU level x threshold."""
    passed, column = _by_distinct_threshold(outcomes)
    return np.stack([(passed > level).sum(0) for level in range(len(IOU_LEVELS))], 1)[..., column]


def best_threshold(curve: np.ndarray) -> float:
    """The middle one of the thresholds at which a curve is highest."""
    best = np.flatnonzero(curve == curve.max())
    return float(THRESHOLDS[best[len(best) // 2]])


def estimates(outcomes: Arrays, classes: Sequence[str] = ()) -> dict[str, Estimate]:
    """Every metric that the outcomes allow; with the names of the classes, CorLoc too."""
    statistics = {name: _share(hits) for name, hits in _hits(outcomes)} | dict(_pooled(outcomes))
    statistics |= dict(_corloc(outcomes, classes)) if classes else {}
    return bootstrap(statistics, outcomes.get("position", np.arange(len(next(iter(outcomes.values()))))))


def bootstrap(statistics: Mapping[str, Statistic], positions: np.ndarray) -> dict[str, Estimate]:
    """A statistic gets a weight for each of `positions`. Those of one image, such as its classes, are drawn together.

    The resamplings depend only on the number of images, so replicates of two methods are paired.
    """
    image_of = np.unique(positions, return_inverse=True)[1]
    count, images = len(positions), image_of.max() + 1
    generator = np.random.default_rng(0)
    parts: dict[str, list[np.ndarray]] = {name: [] for name in statistics}
    for _ in range(10):
        draws = generator.integers(images, size=(REPLICATES // 10, images))
        weights = np.stack([np.bincount(draw, minlength=images)[image_of] for draw in draws]).astype(np.float32)
        for name, statistic in statistics.items():
            parts[name].append(100 * statistic(weights))
    everything = np.ones((1, count), np.float32)
    return {
        name: Estimate(100 * statistic(everything).item(), np.concatenate(parts[name]))
        for name, statistic in statistics.items()
    }


def ratio(part: np.ndarray, whole: np.ndarray) -> Statistic:
    """Pooled over images, then averaged over the columns in which there is any of the whole."""

    def statistic(weights: np.ndarray) -> np.ndarray:
        above, below = (_total(weights, counts.reshape(len(counts), -1), np.float64) for counts in (part, whole))
        return (above / np.where(below > 0, below, 1)).sum(1) / np.maximum((below > 0).sum(1), 1)

    return statistic


def _hits(outcomes: Arrays) -> Iterator[tuple[str, np.ndarray]]:
    """The metrics that are a share of images."""
    rank, kind = outcomes.get("rank"), outcomes.get("kind")
    if rank is not None:
        yield from ((f"top{k}_cls", rank < k) for k in (1, 5))
    if "guess" in outcomes:
        yield from ((f"top{k}_loc", outcomes["guess"] < k) for k in (1, 5))
        yield "any_class_loc", outcomes["first_iou"] >= 0.5
    if "iou" in outcomes:
        yield "gt_known_loc", outcomes["iou"] >= 0.5
    if rank is not None and kind is not None:
        yield from ((f"top{k}_loc", (rank < k) & (kind == BoxKind.CORRECT)) for k in (1, 5))
        yield "miss_class", rank > 0
        for miss in (BoxKind.SEVERAL, BoxKind.PART, BoxKind.TOO_LARGE, BoxKind.OTHER):
            yield f"miss_{miss.name.lower()}", (rank == 0) & (kind == miss)


def _pooled(outcomes: Arrays) -> Iterator[tuple[str, Statistic]]:
    if "levels_passed" in outcomes:
        passed, _ = _by_distinct_threshold(outcomes)
        yield "max_box_acc", _share(passed[:, LARGEST] > HALF)
        # V2 takes the best threshold for each IoU level separately.
        levels = [_share(passed[:, ANY] > level) for level in range(len(IOU_LEVELS))]
        yield "max_box_acc_v2", lambda weights: np.mean([level(weights) for level in levels], 0)
    if "histograms" in outcomes:
        counts = outcomes["histograms"]
        if not counts[:, pixels.FOREGROUND].any():
            raise WeaklocError("PxAP is undefined, because no mask has a foreground pixel")
        yield "pxap", lambda weights: pixels.average_precision(_total(weights, counts, np.float64))
    for name, key in (("miou", "overlaps"), ("miou_no_crf", "overlaps_no_crf")):
        if key in outcomes:
            yield name, _mean_iou(outcomes[key])


def _corloc(outcomes: Arrays, classes: Sequence[str]) -> Iterator[tuple[str, Statistic]]:
    """For a class, the share of its images whose box has IoU >= 0.5; and the plain mean over the classes."""
    labels = np.unique(outcomes["label"])
    member = outcomes["label"][:, None] == labels
    hits = member & (outcomes["iou"] >= 0.5)[:, None]

    def mean_over(columns: slice) -> Statistic:
        def statistic(weights: np.ndarray) -> np.ndarray:
            found, drawn = (_total(weights, counts[:, columns], np.float64) for counts in (hits, member))
            # A resampling may miss a rare class, which then keeps its value.
            usual = np.broadcast_to(hits[:, columns].sum(0) / member[:, columns].sum(0), found.shape)
            return np.divide(found, drawn, out=usual.copy(), where=drawn > 0).mean(1)

        return statistic

    for at, label in enumerate(labels):
        yield f"corloc{PER_CLASS}{classes[label]}", mean_over(slice(at, at + 1))
    yield "corloc", mean_over(slice(None))


def _mean_iou(overlaps: np.ndarray) -> Statistic:
    """Pooled over images, then averaged over the classes that have a union. `overlaps` is images x 2 x classes."""
    if not overlaps[:, UNION].any():
        raise WeaklocError("mIoU is undefined, because every pixel of every mask is void")
    return ratio(overlaps[:, INTERSECTION], overlaps[:, UNION])


def _share(hits: np.ndarray) -> Statistic:
    """The weighted share of hits; with a column per threshold, at the best one."""
    columns = hits.reshape(len(hits), -1)
    # float32 is exact for counts below 2**24
    return lambda weights: _total(weights, columns, np.float32).max(1) / weights.sum(1, np.float64)


def _total(weights: np.ndarray, counts: np.ndarray, precision: type[np.floating]) -> np.ndarray:
    """Weighted sums over images. Counts become floats a block at a time, so that no large copy is made."""
    total = np.zeros((len(weights), *counts.shape[1:]), precision)
    for at in range(0, len(counts), BLOCK):
        total += np.tensordot(weights[:, at : at + BLOCK], counts[at : at + BLOCK].astype(precision), 1)
    return total


def _by_distinct_threshold(outcomes: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """`levels_passed` by threshold instead of by cut, and each threshold's column in it.

    Thresholds that give every image the same cut share a column: normalized maps need 255, not 1,000.
    """
    peaks, peak_index = np.unique(outcomes["peak"], return_inverse=True)
    cuts = cut_at(THRESHOLDS, peaks[:, None]).astype(np.uint8)
    differs = np.append(True, (cuts[:, 1:] != cuts[:, :-1]).any(0))
    passed = np.take_along_axis(outcomes["levels_passed"], cuts[:, differs][peak_index, None], 2)
    return passed, differs.cumsum() - 1
