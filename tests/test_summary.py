"""Metrics over a split, and their intervals."""

import numpy as np
import pytest

from tests import oracle
from weakloc.errors import WeaklocError
from weakloc.metrics import summary
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import WSOLEVALUATION


def test_replicates_are_the_metrics_of_resampled_images(monkeypatch):
    monkeypatch.setattr(summary, "BLOCK", 7)
    rng, images, side = np.random.default_rng(5), 20, 24
    maps = np.stack([oracle.normalized(rng.random((3, 3)), side) for _ in range(images)])
    masks = (rng.random(maps.shape) < maps).astype(np.uint8)
    boxes = np.concatenate([rng.integers(0, 8, (images, 1, 2)), rng.integers(12, side, (images, 1, 2))], 2)
    ranks = rng.integers(0, 3, images)
    outcomes = Scorer(WSOLEVALUATION, side, threshold=0.5, normalize=False).outcomes(
        range(images), lambda at: Sample(maps[at], boxes[at], (side, side), masks[at], ranks[at])
    )
    found = summary.estimates(outcomes)

    correct = np.stack([oracle.correct(scores, truth) for scores, truth in zip(maps, boxes, strict=True)])
    draws = np.random.default_rng(0).integers(images, size=(1000, images))
    for at in (0, 1, 99, 100, 567, 999):
        draw = draws[at]
        curves, at_half = 100 * correct[draw].mean(0), correct[draw, 0, 1, 500]
        expected = {
            "max_box_acc": curves[0, 1].max(),
            "max_box_acc_v2": curves[1].max(1).mean(),
            "gt_known_loc": 100 * at_half.mean(),
            "top1_loc": 100 * (at_half & (ranks[draw] == 0)).mean(),
            "pxap": oracle.pxap(maps[draw], masks[draw]),
        }
        assert {name: found[name].replicates[at] for name in expected} == pytest.approx(expected)


def test_the_interval_of_a_share_is_that_of_a_binomial():
    found = summary.estimates({"rank": (np.arange(2500) >= 2000).astype(int)})["top1_cls"]
    margin = 1.96 * 100 * (0.8 * 0.2 / 2500) ** 0.5
    assert (found.value, len(found.replicates)) == (80, 1000)
    assert summary.interval(found.replicates) == pytest.approx((80 - margin, 80 + margin), abs=0.2)


def test_two_methods_are_resampled_alike():
    """So one that is right wherever the other is never has the lower replicate."""
    worse, better = (summary.estimates({"rank": np.arange(100) // right})["top1_cls"] for right in (50, 51))
    assert (better.replicates >= worse.replicates).all()
    assert worse.replicates.std() > 4


def test_the_best_threshold_is_always_one_of_the_best():
    curve = np.zeros(1000)
    curve[[100, 101, 900]] = 1
    assert summary.best_threshold(curve) == pytest.approx(0.101)


def test_miou_pools_images_and_leaves_out_classes_without_a_union():
    overlaps = np.array([[[8, 1, 0, 0], [10, 4, 0, 0]], [[1, 5, 0, 0], [10, 6, 0, 3]]])
    perfect = overlaps[:, [1, 1]]
    found = summary.estimates({"overlaps": overlaps, "overlaps_no_crf": perfect})
    assert found.keys() == {"miou", "miou_no_crf"}
    assert found["miou"].value == pytest.approx(100 * (9 / 20 + 6 / 10 + 0 / 3) / 3)
    assert found["miou_no_crf"].value == 100
    # A resampling is the first image twice, the second twice, or both.
    expected = [(1 / 10 + 5 / 6) / 3, (9 / 20 + 6 / 10) / 3, (8 / 10 + 1 / 4) / 2]
    assert np.unique(found["miou"].replicates.round(9)) == pytest.approx(100 * np.array(expected))


def test_miou_of_void_alone_is_an_error():
    with pytest.raises(WeaklocError, match="void"):
        summary.estimates({"overlaps": np.zeros((2, 2, 3), np.int64)})
