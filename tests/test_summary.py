"""Metrics over a split, and their intervals."""

import numpy as np
import pytest

from weakloc.errors import WeaklocError
from weakloc.metrics import summary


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
