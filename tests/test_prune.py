"""`weakloc prune` gives up only what no table uses."""

from pathlib import Path

from typer.testing import CliRunner

from weakloc.cli import app
from weakloc.housekeeping import stored, unused


def prune(*options):
    return CliRunner().invoke(app, ["prune", *options], catch_exceptions=False).stdout


def test_the_results_of_an_old_recipe_are_listed_and_removed_on_request(project):
    project.build("demo")
    assert prune() == "Every stored result is in use.\n"
    old = [path for path in stored.named() if path.name.startswith("cam")]
    stored.pointer(old[0]).touch()
    project.change("recipes/tiny.yaml", {"cam": {"train": {"lr": 0.01}}})
    project.build("demo")
    assert unused.unused() == old
    assert "4 unused results" in prune()
    assert all(path.exists() for path in old)
    prune("--delete")
    assert not any(path.exists() for path in (*old, stored.pointer(old[0])))
    assert len(stored.named()) == 8
    assert project.pending("demo") == []


def test_other_seeds_and_the_runs_that_others_start_from_are_kept(project):
    project.change("recipes/tiny.yaml", {"second": {"extends": "cam", "start_from": {"recipe": "cam"}}})
    project.change("tables/tiny.yaml", {"leaderboard": {"rows": [{"recipe": "second"}]}})
    project.write("config.yaml", {"seeds": [7]})
    project.build("demo")
    project.write("config.yaml", {"seeds": [0]})
    assert len(list(Path("results/demo/runs/cam").iterdir())) == 2
    assert unused.unused() == []


def test_runs_on_data_that_is_out_of_reach_are_kept(project):
    project.change(
        "datasets/tiny.yaml", {"mine": {"title": "Mine", "reader": "folders", "parts": {"images": {"path": "gone"}}}}
    )
    project.change("tables/tiny.yaml", {"leaderboard": {"datasets": ["mine"]}})
    Path("results/small/runs/cam/cam-resnet18-mine-s0-0123456789ab").mkdir(parents=True)
    assert unused.unused() == []


def test_data_that_one_scale_lacks_spares_nothing_of_another(project):
    gone = {"title": "Mine", "reader": "folders", "parts": {"images": {"path": "gone"}}}
    project.change("datasets/tiny.yaml", {"mine": gone})
    project.change("tables/tiny.yaml", {"other": {"extends": "leaderboard", "datasets": ["mine"], "scales": ["paper"]}})
    runs = [Path("results", scale, "runs/cam/cam-resnet18-mine-s0-0123456789ab") for scale in ("small", "paper")]
    for run in runs:
        run.mkdir(parents=True)
    assert unused.unused() == runs[:1]


def test_a_scale_that_cannot_be_planned_is_kept_and_the_others_are_pruned(project, caplog):
    project.change("recipes/tiny.yaml", {"cam": {"when": {"paper": {"weights": "gone.safetensors"}}}})
    runs = [Path("results", scale, "runs/cam/cam-resnet18-cub-s0-0123456789ab") for scale in ("small", "paper")]
    for run in runs:
        run.mkdir(parents=True)
    assert unused.unused() == runs[:1]
    assert "Keeping everything at the paper scale" in caplog.text
