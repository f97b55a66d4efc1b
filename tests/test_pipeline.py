"""The whole flow on tiny data, and what each kind of change makes it redo."""

import shutil

import pytest

from weakloc.metrics.scores import Scores
from weakloc.plan.targets import Plan

COLUMNS = (
    "method variant backbone dataset split metric protocol "
    "value low high n published supervision origin run train_seconds"
)


def numbers(table):
    return [{key: value for key, value in line.items() if key != "train_seconds"} for line in table]


def test_a_table_has_a_line_per_number_and_is_built_once(project):
    steps = project.build("demo")
    assert (steps.count("pack"), steps.count("train"), steps.count("score")) == (1, 2, 2)
    table = project.table()
    assert list(table[0])[:16] == COLUMNS.split()
    assert [line["metric"] for line in table if line["method"] == "centre"] == [
        "gt_known_loc",
        "max_box_acc",
        "max_box_acc_v2",
        "pxap",
    ]
    for line in table:
        assert (line["n"], line["scale"], line["data"], line["published"], line["spread"]) == (
            "12",
            "demo",
            "Birds",
            "",
            "",
        )
        assert 0 <= float(line["low"]) <= float(line["high"]) <= 100
    assert project.build("demo") == []


def test_the_same_seed_gives_the_same_table(project):
    project.build("demo")
    first = project.table()
    for folder in ("results", "data", "cache"):
        shutil.rmtree(folder)
    project.build("demo")
    assert numbers(project.table()) == numbers(first)


def test_a_changed_recipe_retrains_only_its_run_and_reverting_finds_the_old_one(project):
    project.build("demo")
    first = project.table()
    project.change("recipes/tiny.yaml", {"cam": {"train": {"lr": 0.01}}})
    assert project.build("demo") == ["train", "extract_maps", "extract_maps", "score", "table"]
    project.change("recipes/tiny.yaml", {"cam": {"train": {"lr": 0.05}}})
    assert project.build("demo") == ["table"]
    assert project.table() == first


def test_a_new_threshold_only_rescores_and_a_test_size_does_not_retrain(project):
    project.build("demo")
    project.change("tables/tiny.yaml", {"leaderboard": {"scoring": [{"protocol": "ts_cam", "threshold": 0.1}]}})
    assert project.build("demo") == ["score", "score", "table"]
    line = next(line for line in project.table() if line["metric"] == "gt_known_loc")
    assert (line["protocol"], line["threshold"], line["threshold_from"]) == ("ts_cam@0.1", "0.1", "fixed")
    project.change("recipes/tiny.yaml", {"cam": {"maps": {"size": 48}}})
    assert project.build("demo") == ["extract_maps", "score", "table"]


def test_a_deleted_table_comes_back_from_scores_alone(project):
    project.build("demo")
    first = project.table()
    for folder in ("data", "results/demo/runs", "results/demo/maps"):
        shutil.rmtree(folder)
    (project.root / "results/demo/tables/leaderboard/table.csv").unlink()
    assert project.build("demo") == ["table"]
    assert project.table() == first


def test_seeds_give_a_mean_and_a_spread(project):
    project.write("config.yaml", {"seeds": [0, 1]})
    project.build("demo")
    centre, cam = (line for line in project.table() if line["metric"] == "pxap")
    a, b = (Scores.load(path).estimates["pxap"].value for path in Plan().planners["demo"].rows("leaderboard")[1].scores)
    assert a != b
    assert float(cam["value"]) == pytest.approx((a + b) / 2, abs=1e-4)
    assert float(cam["spread"]) == pytest.approx(abs(a - b) / 2**0.5, abs=1e-4)
    assert (cam["seeds"], centre["seeds"], centre["spread"]) == ("2", "1", "")
