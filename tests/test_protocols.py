"""The two protocols, to the pixel, on cases worked out by hand or measured from their original evaluators."""

import cv2
import numpy as np
import pytest

from tests import oracle
from weakloc.errors import WeaklocError
from weakloc.metrics import pixels, summary
from weakloc.metrics.boxes import BoxKind, box_kind, iou
from weakloc.metrics.contours import sweep
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import THRESHOLDS, TS_CAM, WSOLEVALUATION, cut_at, protocol_named, quantize

both = pytest.mark.parametrize("protocol", [WSOLEVALUATION, TS_CAM], ids=lambda protocol: protocol.name)
ANYWHERE = np.array([[0, 0, 99, 99]])


def painted(*patches):
    """Each patch is a value, then inclusive rows, then inclusive columns if they differ."""
    scores = np.zeros((224, 224))
    for value, rows, *columns in patches:
        (top, bottom), (left, right) = rows, (columns or [rows])[0]
        scores[top : bottom + 1, left : right + 1] = value
    return scores


def metrics(samples, protocol=WSOLEVALUATION, **settings):
    outcomes = Scorer(protocol, **settings).outcomes(samples, lambda sample: sample)
    return {name: estimate.value for name, estimate in summary.estimates(outcomes).items()}


# The map, wsolevaluation's largest box and its other boxes, and TS-CAM's box where it differs.
CASES = {
    "block": ([(1, (10, 19), (30, 49))], (30, 10, 50, 20), [], None),
    "corner": ([(1, (200, 223))], (200, 200, 223, 223), [], (200, 200, 224, 224)),
    "empty": ([], (0, 0, 0, 0), [], (0, 0, 1, 1)),
    "full": ([(1, (0, 223))], (0, 0, 223, 223), [], (0, 0, 224, 224)),
    "hole": ([(1, (10, 109)), (0, (40, 59), (50, 79))], (10, 10, 110, 110), [(49, 39, 81, 61)], None),
    "corners touch": ([(1, (10, 19)), (1, (20, 29))], (10, 10, 30, 30), [], None),
    "holes touch": (
        [(1, (10, 49)), (0, (20, 24)), (0, (25, 29))],
        (10, 10, 50, 50),
        [(19, 19, 26, 26), (24, 24, 31, 31)],
        None,
    ),
    "line": ([(1, (100, 100), (10, 209)), (1, (5, 6))], (5, 5, 7, 7), [(10, 100, 210, 101)], None),
    "outline": (
        [(1, (10, 49)), (0, (11, 48)), (1, (100, 129))],
        (10, 10, 50, 50),
        [(10, 10, 50, 50), (100, 100, 130, 130)],
        None,
    ),
    "tie": ([(1, (10, 19)), (1, (100, 109))], (100, 100, 110, 110), [(10, 10, 20, 20)], None),
    "at the threshold": ([(1, (10, 19)), (0.5, (10, 19), (20, 29))], (10, 10, 20, 20), [], None),
    "faint": ([(0.4, (10, 19))], (10, 10, 20, 20), [], None),
}


@both
@pytest.mark.parametrize("case", CASES)
def test_the_largest_box(case, protocol):
    patches, largest, _, under_ts_cam = CASES[case]
    found = Scorer(protocol, threshold=0.5, normalize=False).outcome(Sample(painted(*patches), ANYWHERE))
    assert tuple(found["box"]) == ((protocol is TS_CAM and under_ts_cam) or largest)


@pytest.mark.parametrize("case", [case for case in CASES if case != "empty"])
def test_the_boxes_that_v2_sees(case):
    patches, largest, others, _ = CASES[case]
    quantized = quantize(painted(*patches))
    _, cuts, boxes = sweep(quantized)
    found = WSOLEVALUATION.predicted_boxes(boxes[cuts == cut_at(0.5, quantized.max())], 224)
    assert sorted(map(tuple, found.tolist())) == sorted([largest, *others])


def test_a_thousand_thresholds_give_255_cuts():
    assert np.array_equal(cut_at(THRESHOLDS, 255), 255 * np.arange(1000) // 1000)
    assert (cut_at(0.10, 255), cut_at(0.12, 255)) == (25, 30)
    assert quantize(np.array([0.9 / 255, 0.999, 1])).tolist() == [0, 254, 255]


def test_a_perfect_mask_gives_a_box_one_pixel_too_large():
    sample = Sample(painted((1, (10, 19), (30, 49))), np.array([[30, 10, 49, 19]]))
    assert Scorer(WSOLEVALUATION, threshold=0.5).outcome(sample)["iou"] == 200 / 231
    assert iou(np.array([0, 0, 9, 9]), np.array([10, 10, 19, 19])) == 0


def test_true_boxes_are_scaled_in_each_protocols_order():
    corners = np.array([[244.0, 0, 448, 99]])
    assert WSOLEVALUATION.true_boxes(corners, (448, 100), 224).tolist() == [[122, 0, 224, 221]]
    assert TS_CAM.true_boxes(corners, (448, 100), 224).tolist() == [[121, 0, 223, 221]]


def test_half_open_boxes_become_the_fields_corners():
    boxes = np.array([[10.7, 20, 100, 50]])
    assert WSOLEVALUATION.listed_corners(boxes, (100, 80), -1).tolist() == [[10, 20, 99, 49]]
    assert WSOLEVALUATION.listed_corners(boxes, (100, 80), 0).tolist() == [[10, 20, 99, 50]]
    assert TS_CAM.listed_corners(boxes, (100, 80), 0).tolist() == [[10, 20, 100, 50]]


def test_maps_are_resized_before_they_are_scaled():
    raw = np.random.default_rng(0).normal(size=(7, 7)).astype(np.float32)
    assert np.array_equal(WSOLEVALUATION.normalize(raw, 224), oracle.normalized(raw))
    linear = cv2.resize(raw, (384, 384))
    assert np.array_equal(TS_CAM.normalize(raw, 384), (linear - linear.min()) / (linear.max() - linear.min()))


@both
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("side", [7, 224, 300])
def test_constant_and_non_finite_maps_are_counted_and_give_finite_scores(protocol, normalize, side):
    maps = [np.full((side, side), value) for value in (0, 0.3, np.nan, np.inf, 0.3, 0.3)]
    maps[4][1, 1], maps[5][1, 1] = np.nan, -np.inf
    samples = [Sample(scores, ANYWHERE, mask=np.eye(224, dtype=np.uint8)) for scores in maps]
    found = Scorer(protocol, threshold=0.5, normalize=normalize).outcomes(samples, lambda sample: sample)
    assert found["constant"].tolist() == [True, True, False, False, False, False]
    assert found["non_finite"].tolist() == [False, False, True, True, True, True]
    assert (found["box"][[0, 2, 3, 4, 5]] == protocol.empty_box).all()
    assert (found["histograms"].astype(bool).sum(2) == 1).all()  # resizing adds no ripple to a constant
    assert all(np.isfinite(estimate.replicates).all() for estimate in summary.estimates(found).values())


def test_scores_beyond_the_protocols_precision_count_as_non_finite():
    sample = Sample(1e300 * painted((1, (0, 99))), ANYWHERE)
    assert Scorer(TS_CAM).outcome(sample)["non_finite"]
    assert metrics([sample])["max_box_acc"] == 100


@both
def test_an_all_negative_map_still_has_a_peak(protocol):
    assert metrics([Sample(painted((1, (0, 99))) - 5, ANYWHERE)], protocol)["max_box_acc"] == 100


@pytest.mark.parametrize(
    ("box", "truth", "kind"),
    [
        ((0, 0, 9, 9), [(0, 0, 9, 18)], BoxKind.CORRECT),
        ((0, 0, 9, 9), [(0, 0, 9, 10), (0, 0, 9, 11)], BoxKind.CORRECT),  # although it covers both
        ((0, 0, 99, 9), [(0, 0, 9, 9), (96, 0, 105, 9)], BoxKind.SEVERAL),  # 40% of the second
        ((0, 0, 99, 9), [(0, 0, 9, 9), (97, 0, 106, 9)], BoxKind.TOO_LARGE),  # 30% is not over 30%
        ((0, 0, 9, 9), [(0, 0, 99, 99)], BoxKind.PART),
        ((0, 0, 9, 9), [(200, 200, 209, 209), (4, 0, 99, 99)], BoxKind.PART),  # 60% lies in the best one
        ((0, 0, 9, 9), [(5, 0, 99, 99)], BoxKind.OTHER),  # half is not over half
        ((0, 0, 99, 99), [(93, 0, 102, 9)], BoxKind.TOO_LARGE),  # exactly 70% is covered
        ((0, 0, 99, 99), [(94, 0, 103, 9)], BoxKind.OTHER),
        ((0, 0, 9, 9), [(50, 50, 59, 59)], BoxKind.OTHER),
    ],
)
@both
def test_kinds_of_error(box, truth, kind, protocol):
    assert box_kind(np.array(box, np.int32), np.array(truth, np.int32), protocol) == kind


@pytest.mark.parametrize(("protocol", "top1"), [(WSOLEVALUATION, 100), (TS_CAM, 0)])
def test_an_iou_of_exactly_a_half_fails_only_ts_cams_top_k(protocol, top1):
    sample = Sample(painted((1, (0, 55))), np.array([[0, 0, 56.5, 113.5]]), rank=0)  # 57 x 57 within 57 x 114
    found = metrics([sample], protocol, threshold=0.5)
    assert (found["gt_known_loc"], found["max_box_acc"], found["top1_loc"]) == (100, 100, top1)


@pytest.mark.parametrize("order", [1, -1])
@both
def test_any_true_box_may_be_matched(order, protocol):
    truth = np.array([[0, 0, 49, 49], [100, 100, 199, 199]])[::order]
    found = metrics([Sample(painted((1, (100, 199))), truth)], protocol, threshold=0.5)
    assert found == {"gt_known_loc": 100, "max_box_acc": 100, "max_box_acc_v2": 100}


def test_one_threshold_serves_all_images():
    truth = np.array([[0, 0, 49, 49]])
    low, high = painted((0.3, (0, 49)), (1, (0, 4))), painted((0.6, (0, 199)), (1, (0, 49)))
    alone = [metrics([Sample(scores, truth)]) for scores in (low, high)]
    assert alone == 2 * [{"max_box_acc": 100, "max_box_acc_v2": 100}]
    assert metrics([Sample(low, truth), Sample(high, truth)]) == {"max_box_acc": 50, "max_box_acc_v2": 50}


def test_only_v2_is_satisfied_by_an_inverted_map():
    sample = Sample(1 - painted((1, (50, 99))), np.array([[50, 50, 99, 99]]))
    assert metrics([sample]) == {"max_box_acc": 0, "max_box_acc_v2": 100}


def test_one_pass_gives_every_box_metric():
    hit, part, large = painted((1, (0, 99))), painted((1, (0, 19))), painted((1, (0, 199)))
    ranked = [(hit, 0), (hit, 4), (hit, 5), (part, 0), (part, 1), (large, 0), (painted((1, (150, 199))), 0), (hit, 0)]
    assert metrics([Sample(scores, ANYWHERE, rank=rank) for scores, rank in ranked], threshold=0.2) == {
        "top1_cls": 62.5,
        "top5_cls": 87.5,
        "gt_known_loc": 50,
        "top1_loc": 25,
        "top5_loc": 37.5,
        "miss_class": 37.5,
        "miss_several": 0,
        "miss_part": 12.5,
        "miss_too_large": 12.5,
        "miss_other": 12.5,
        "max_box_acc": 50,
        "max_box_acc_v2": 50,
    }


def test_a_method_that_fails_at_a_shared_threshold_gets_its_own():
    samples = [Sample(painted((0.4, (0, 199)), (0.8, (0, 99)), (1, (0, 9))), ANYWHERE)]
    outcomes = Scorer(WSOLEVALUATION, threshold=0.1).outcomes(samples, lambda sample: sample)
    found, curve = summary.estimates(outcomes), summary.curves(outcomes)[summary.LARGEST, summary.HALF]
    assert (found["gt_known_loc"].value, found["max_box_acc"].value) == (0, 100)
    assert np.flatnonzero(curve).tolist() == list(range(400, 800))
    assert summary.best_threshold(curve) == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("scores", "labels", "expected"),
    [([1, 0.8, 0.6, 0], [1, 0, 1, 0], 250 / 3), ([0, 0, 0, 0], [1, 0, 0, 0], 25), ([1, 1, 0, 0], [255, 1, 0, 0], 100)],
)
@both
def test_pxap_by_hand(scores, labels, expected, protocol):
    sample = Sample(np.reshape(scores, (2, 2)), mask=np.array(labels, np.uint8).reshape(2, 2))
    assert metrics([sample], protocol, frame=2, normalize=False)["pxap"] == pytest.approx(expected)


def test_pxap_pools_all_images_as_the_oracle_does():
    rng = np.random.default_rng(0)
    scores = rng.random((5, 16, 16)) ** rng.uniform(0.3, 3, (5, 1, 1))
    masks = np.where(rng.random(scores.shape) < 0.1, 255, rng.random(scores.shape) < scores).astype(np.uint8)
    samples = [Sample(one, mask=mask) for one, mask in zip(scores, masks, strict=True)]
    assert metrics(samples, frame=16, normalize=False)["pxap"] == pytest.approx(oracle.pxap(scores, masks), abs=1e-9)


def test_pixels_on_and_beside_every_edge_fall_in_numpys_bins():
    edges = np.append(THRESHOLDS, 1)
    scores = np.concatenate([edges, np.nextafter(edges, 0), np.nextafter(edges, 1), np.arange(1001) / 1000])
    counts = pixels.histograms(scores, np.ones(len(scores), np.uint8))
    assert np.array_equal(counts[pixels.FOREGROUND], np.histogram(scores, np.append(edges, 2))[0])


def test_what_cannot_be_scored_is_an_error():
    scores = painted((1, (0, 9)))
    with pytest.raises(WeaklocError, match="no mask has a foreground"):
        metrics([Sample(scores, mask=np.zeros((9, 9), np.uint8))])
    with pytest.raises(WeaklocError, match="no image"):
        metrics([])
    with pytest.raises(WeaklocError, match="every image or none"):
        metrics([Sample(scores, ANYWHERE), Sample(scores)])
    with pytest.raises(WeaklocError, match="Did you mean 'ts_cam'"):
        protocol_named("tscam")


def test_outcomes_keep_their_order_on_several_threads():
    raw = np.random.default_rng(0).random((150, 5, 5))
    scorer = Scorer(WSOLEVALUATION, frame=32, threshold=0.5)
    found = scorer.outcomes(range(150), lambda at: Sample(raw[at], ANYWHERE, rank=at), workers=3)
    for at, scores in enumerate(raw):
        alone = scorer.outcome(Sample(scores, ANYWHERE, rank=at))
        assert all(np.array_equal(found[key][at], value) for key, value in alone.items())
