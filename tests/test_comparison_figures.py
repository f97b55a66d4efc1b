"""What the figures plot is what the table says."""

import numpy as np
import pytest

from weakloc.errors import WeaklocError
from weakloc.metrics.scores import Scores
from weakloc.plan.targets import Plan
from weakloc.report.figures import comparison, maps, thresholds

ROWS = [
    {"recipe": "centre", "variant": "sigma = 0.4", "set": {"options": {"sigma": 0.4}}},
    {"recipe": "centre", "variant": "sigma = 0.1", "set": {"options": {"sigma": 0.1}}},
    {"recipe": "cam"},
]


@pytest.fixture
def rows(project):
    project.change("tables/tiny.yaml", {"leaderboard": {"rows": ROWS}})
    project.build("demo")
    return Plan().planners["demo"].rows("leaderboard")


def numbers(project, metric):
    lines = [line for line in project.table() if line["metric"] == metric]
    return np.array([[float(line[key]) for key in ("value", "low", "high")] for line in lines])


def test_a_comparison_shows_the_tables_values_and_intervals(project, rows):
    expected = numbers(project, "pxap")
    (axes,) = comparison.draw(rows, comparison.Options(metrics=["pxap"])).axes
    assert axes.lines[0].get_xdata() == pytest.approx(expected[:, 0], abs=1e-3)
    assert np.array(axes.collections[0].get_segments())[..., 0] == pytest.approx(expected[:, 1:], abs=1e-3)

    (axes,) = comparison.draw(rows, comparison.Options(metrics=["pxap"], sweep="sigma")).axes
    swept, level = axes.lines
    assert list(swept.get_xdata()) == [0.1, 0.4]
    assert swept.get_ydata() == pytest.approx(expected[[1, 0], 0], abs=1e-3)
    assert np.array(axes.collections[0].get_segments())[..., 1] == pytest.approx(expected[[1, 0], 1:], abs=1e-3)
    assert level.get_ydata()[0] == pytest.approx(expected[2, 0], abs=1e-3)

    with pytest.raises(WeaklocError, match="setting's value"):
        comparison.draw(rows[2:], comparison.Options(metrics=["pxap"], sweep="sigma"))
    with pytest.raises(WeaklocError, match="none of the figure's rows has top1_cls"):
        comparison.draw(rows[:2], comparison.Options(metrics=["top1_cls"]))


def test_threshold_curves_pass_through_the_tables_numbers(project, rows):
    metrics = ["gt_known_loc", "top1_loc"]
    for axes, metric in zip(thresholds.draw(rows, thresholds.Options(metrics=metrics)).axes, metrics, strict=True):
        assert axes.collections[2].get_offsets()[0, 1] == pytest.approx(numbers(project, metric)[-1, 0], abs=1e-3)
    assert np.isnan(axes.lines[0].get_ydata()).all()


def test_maps_show_the_scored_box_whichever_way_they_are_laid_out(rows):
    outcomes = Scores.load(rows[2].scores[0]).outcomes
    x0, y0, x1, y1 = outcomes["box"][np.random.default_rng(0).permutation(12)[0]]
    for columns, cell in [("images", 6), ("methods", 3)]:
        axes = maps.draw(rows, maps.Options(images=2, columns=columns)).axes[cell]
        assert axes.patches[-1].get_bbox().extents.tolist() == [x0, y0, x1, y1]
        assert (axes.get_title() or axes.get_ylabel()).startswith("cam")
    assert not any(axes.patches for axes in maps.draw(rows, maps.Options(images=2, boxes=False)).axes)
