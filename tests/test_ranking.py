"""Average precision as the VOC devkit computes it."""

import numpy as np
import pytest

from weakloc.metrics import ranking


def precision_of(found, devkit, weights=None):
    weights = np.ones(len(found.positives)) if weights is None else weights
    return ranking.mean_average_precision([found], devkit)(np.array([weights], np.float32)).item()


def test_both_rules_on_a_case_computed_by_hand():
    """Right, wrong, (unsure), wrong, right, right: the precisions 1, 2/4 and 3/5, of which the second is raised."""
    present, unsure = np.array([[1, 0, 1, 0, 1, 1], [0, 0, 1, 0, 0, 0]], bool)
    found = ranking.ranked_images(np.array([9.0, 8, 7, 6, 5, 4]), present, unsure)
    assert precision_of(found, 2012) == pytest.approx((1 + 0.6 + 0.6) / 3)
    assert precision_of(found, 2007) == pytest.approx((4 * 1 + 7 * 0.6) / 11)


@pytest.mark.parametrize("devkit", [2007, 2012])
def test_a_weight_is_that_many_copies_of_an_image(devkit):
    rng = np.random.default_rng(0)
    for _ in range(20):
        scores, present, weights = rng.random(30), rng.random(30) < 0.4, rng.integers(3, size=30)
        weighted, copied = (
            ranking.ranked_images(scores[which], present[which], np.zeros(len(which), bool))
            for which in (np.arange(30), np.arange(30).repeat(weights))
        )
        assert precision_of(weighted, devkit, weights) == pytest.approx(precision_of(copied, devkit))


def test_a_repeat_is_wrong_a_difficult_match_is_ignored_and_half_an_overlap_counts():
    truth = [
        np.array([[0, 0, 10, 10], [20, 0, 30, 10]]),
        np.array([[0, 0, 10, 10], [50, 50, 60, 60]]),
        np.empty((0, 4)),
    ]
    difficult = [np.array([False, True]), np.array([False, False]), np.empty(0, bool)]
    boxes = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [0, 0, 10, 9], [0, 0, 9, 9], [0, 0, 10, 5]])
    found = ranking.ranked_boxes(np.array([0, 0, 0, 2, 1]), -np.arange(5.0), boxes, truth, difficult)
    assert found.right.tolist() == [True, False, False, True]
    assert precision_of(found, 2012) == pytest.approx((1 + 0.5) / 3)
    assert precision_of(found, 2007) == pytest.approx((4 * 1 + 3 * 0.5) / 11)


def test_a_class_with_nothing_to_find_is_left_out_and_one_with_no_answer_scores_0():
    hit = ranking.Ranking(np.array([0]), np.array([True]), np.array([1, 0]))
    absent = ranking.Ranking(np.array([1]), np.array([False]), np.array([0, 0]))
    silent = ranking.Ranking(np.array([], int), np.array([], bool), np.array([0, 1]))
    for devkit in (2007, 2012):
        assert ranking.mean_average_precision([hit, absent, silent], devkit)(np.ones((1, 2))).item() == 0.5


def test_the_area_under_the_roc_curve_counts_a_tie_as_half():
    present = np.array([True, True, False, False])
    assert ranking.area_under_roc(np.array([3.0, 1, 1, 0]), present, ~present)(np.ones((1, 4))).item() == 3.5 / 4
