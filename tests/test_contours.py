"""The sweep over all cuts, against OpenCV's border following."""

import cv2
import numpy as np
import pytest

from tests import oracle
from weakloc.metrics import component_tree, summary
from weakloc.metrics.contours import sweep
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import WSOLEVALUATION


def smooth(rng, shape):
    coarse = rng.random(rng.integers(2, 9, 2))
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1) * 255


def speckled(rng, shape):
    return (smooth(rng, shape) + rng.normal(0, 12, shape)).clip(0, 255)


def plateaus(rng, shape):
    return speckled(rng, shape) // 50 * 50


def binary(rng, shape):
    return 255 * (rng.random(shape) < rng.uniform(0.1, 0.9))


def noise(rng, shape):
    return rng.integers(0, 256, shape)


def outlines(rng, shape):
    """Thin, nested and crossing borders, where a polygon's area is far from its pixel count."""
    image = np.zeros(shape, np.uint8)
    for _ in range(8):
        points = rng.integers(0, shape[::-1], (rng.integers(2, 5), 2), np.int32)
        cv2.polylines(image, [points], True, int(rng.integers(256)))
    return image


def assert_matches_opencv(image):
    largest, cuts, boxes = sweep(image)
    for cut in range(255):
        if cut == 0 or (image == cut).any():  # else the mask is that of the cut before
            expected_largest, expected = oracle.contour_boxes(image, cut)
        assert tuple(largest[cut]) == (expected_largest or (-1, -1, -1, -1)), cut
        assert sorted(map(tuple, boxes[cuts == cut].tolist())) == sorted(expected), cut


@pytest.mark.parametrize("draw", [smooth, speckled, plateaus, binary, noise, outlines])
def test_every_contour_at_every_cut_is_opencvs(draw):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), (1, 17), (17, 1), (2, 2), (8, 16), *rng.integers(3, 40, (25, 2)).tolist()]:
        assert_matches_opencv(draw(rng, tuple(shape)).astype(np.uint8))


def test_a_checkerboard_has_a_hole_at_every_other_pixel():
    assert_matches_opencv((np.indices((21, 24)).sum(0) % 2 * 255).astype(np.uint8))


def test_strided_and_read_only_maps_are_swept_like_their_copies():
    image = speckled(np.random.default_rng(0), (30, 40)).astype(np.uint8).T[::-1]
    image.flags.writeable = False
    for found, expected in zip(sweep(image), sweep(image.copy()), strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("normalize", [True, False])
def test_counts_at_every_threshold_are_the_oracles(normalize):
    rng, side = np.random.default_rng(1), 48
    samples, expected = [], 0
    for draw in 4 * [smooth, speckled, plateaus, outlines]:
        corners = np.sort(rng.integers(0, side, (rng.integers(1, 4), 2, 2)), 1).reshape(-1, 4)
        if normalize:
            raw = draw(rng, (14, 14)) - 100.0
            scores = oracle.normalized(raw, side)
        else:  # each map has another peak, and so its own cuts
            raw = scores = draw(rng, (side, side)) / rng.uniform(255, 600)
        samples.append(Sample(raw, corners, (side, side)))
        expected += oracle.correct(scores, corners)
    outcomes = Scorer(WSOLEVALUATION, side, normalize=normalize).outcomes(samples, lambda sample: sample)
    assert expected[:, 1].any()
    assert np.array_equal(summary.curves(outcomes), expected)


def test_a_kernel_compiles_where_its_code_cannot_be_kept():
    """Numba has no place for the code of a function without a file, as in a read-only installation."""
    assert component_tree.kernel(eval("lambda x: 2 * x"))(21) == 42
