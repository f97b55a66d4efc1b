"""`fit`, a user's dataset in the configuration, and the tutorial that adds a method."""

import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import weakloc
from tests import squares
from tests.project import ROOT, TINY
from weakloc import methods, storage
from weakloc.cli import app
from weakloc.data.loading import TrainingBatches
from weakloc.errors import WeaklocError
from weakloc.photos import console, fitting, runs
from weakloc.plan import plugins
from weakloc.plan.config import read_yaml
from weakloc.plan.jobs import Images
from weakloc.training import loop

SHORT = ("--recipe", "cam", "--set", "train.epochs=3")


@pytest.fixture(autouse=True)
def _quiet(monkeypatch):
    monkeypatch.setattr(console, "show_log", lambda: None)


def fit(*arguments):
    result = CliRunner().invoke(app, ["fit", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def visible():
    return sorted(path.name for path in Path().iterdir())


def header(path="model"):
    return storage.load_header(Path(path), "checkpoint")


def follow(name):
    """Saves the files that a docs page says to save. Returns the last target that it builds."""
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    for path, text in re.findall(r"(?s)Save this as\s`(\S+)`:\n\n```\w+\n(.*?)```", page):
        Path(path).write_text(text)
    return re.findall(r"snakemake (\w+)", page)[-1]


def test_three_classes_and_twelve_photos_train_and_predict(project):
    """Field report 28. The model then needs neither the photos nor the configuration."""
    truth = squares.class_folders()
    model = weakloc.fit("photos", "models/my model", recipe="cam", changes={"maps.size": 48})
    assert (visible(), list(Path("models").iterdir())) == (["config", "models", "photos"], [Path("models/my model")])
    assert model.classes == ["blue", "green", "red"]
    assert (model.recipe["train"]["epochs"], model.recipe["maps"]) == (40, {"size": 48})
    shutil.rmtree("config")
    for found in weakloc.load("models/my model").locate("photos", labels=False):
        label, (x0, y0, x1, y1) = truth[found.image]
        assert found.boxes[0].label == label
        assert found.mask()[y0:y1, x0:x1].astype(bool).mean() > 0.5


def test_the_default_recipe_comes_with_the_package_and_takes_several_labels():
    truth = squares.class_folders()
    lines = [f'"{name}",{"" if label == "blue" else label}' for name, (label, _) in truth.items()]
    Path("labels.csv").write_text("\n".join(["image,label", *lines, "red1.png,green"]))
    tiny = ("backbone=test_vit", "weights=random", "size=32", "train.epochs=2")
    fit("labels.csv", "--images", "photos", "--out", "model", *(f"--set={change}" for change in tiny))
    assert (header()["recipe"]["method"], header()["classes"], header()["multi_label"]) == (
        "weakloc",
        ["green", "red"],
        True,
    )
    assert header()["recipe"]["train"]["batch"] == 12
    found = {one.image: {box.label for box in one.boxes} for one in weakloc.load("model").locate("labels.csv")}
    assert (found["red/red1.png"], found["green/green1.png"], found["blue/blue1.png"]) == (
        {"green", "red"},
        {"green"},
        set(),
    )
    assert visible() == ["labels.csv", "model", "photos"]


def test_a_stopped_fit_carries_on_to_the_same_model(project, monkeypatch):
    project.change(
        "recipes/tiny.yaml", {"second": {"extends": "cam", "start_from": {"recipe": "cam", "inherit": ["dataset"]}}}
    )
    monkeypatch.setattr(runs, "LEAST_STEPS", 4)
    squares.class_folders()
    fit("photos", "--out", "unbroken", "--recipe", "second")
    steps, model_seed = [], TrainingBatches.model_seed

    def counted(batches, step):
        steps.append(step)
        if len(steps) == 6:
            signal.raise_signal(signal.SIGINT)
        return model_seed(batches, step)

    monkeypatch.setattr(TrainingBatches, "model_seed", counted)
    with pytest.raises(loop.Interrupted):
        fit("photos", "--out", "model", "--recipe", "second")
    assert not Path("model").exists()
    fit("photos", "--out", "model", "--recipe", "second")
    assert steps == [0, 1, 2, 3, 0, 1, 2, 3]
    resumed, unbroken = (storage.load(Path(name), "checkpoint")[0] for name in ("model", "unbroken"))
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)
    assert visible() == ["config", "model", "photos", "unbroken"]


def test_bad_photos_are_named_and_the_rest_are_used(project):
    squares.class_folders()
    Path("photos/red/cut.jpg").write_bytes(b"\xff\xd8\xff")
    Path("photos/grey").mkdir()
    Path("photos/grey/empty.png").touch()
    with pytest.raises(WeaklocError, match=r"(?s)trained without.*empty\.png.*cut\.jpg"):
        fit("photos", "--out", "model", *SHORT)
    assert header()["classes"] == ["blue", "green", "red"]


def test_a_model_is_not_overwritten_unasked(project):
    squares.class_folders()
    Path("model").write_text("mine")
    with pytest.raises(WeaklocError, match=r"model exists.*--overwrite"):
        fit("photos", "--out", "model", *SHORT)
    assert Path("model").read_text() == "mine"
    fit("photos", "--out", "model", "--overwrite", *SHORT)
    assert header()["recipe"]["train"]["epochs"] == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["photos", "--recipe", "cma"], "unknown recipe 'cma'"),
        (["photos", *SHORT, "--set", "train.epoch=1"], "Did you mean 'epochs'"),
        (["photos", *SHORT, "--set", "size"], "KEY=VALUE"),
        (["photos", *SHORT, "--set", "weights=gone.safetensors"], "is not a file"),
        (["photos", *SHORT, "--set", "start_from={recipe: cam, inherit: []}"], "also trains on cub"),
        (["photos", *SHORT, "--split", "val"], "unknown split 'val'"),
        (["same.csv", *SHORT], r"every photo has the same labels \(red\)"),
        (["gone", *SHORT], "gone: no such file or folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(project, arguments, cause):
    squares.class_folders(each=2)
    Path("same.csv").write_text("red1.png,red\ngreen1.png,red\n")
    with pytest.raises(WeaklocError, match=cause):
        fit(*arguments, "--out", "model")
    assert visible() == ["config", "photos", "same.csv"]


def test_only_the_train_split_is_trained_on_unless_asked():
    for split in ("train", "val", "test"):
        squares.class_folders(f"photos/{split}", each=1)
    chosen = ([], ["train", "Validation"], ["all"])
    found = [{photo.split for photo in fitting.read("photos", None, splits).photos} for splits in chosen]
    assert found == [{"train"}, {"train", "val"}, {"train", "val", "test"}]


@pytest.mark.parametrize("with_boxes", [True, False])
def test_a_dataset_in_the_configuration_runs_a_table(project, with_boxes):
    truth = squares.class_folders()
    lines = [f'"{name}",{label},{",".join(map(str, box))}' for name, (label, box) in truth.items()]
    if with_boxes:
        Path("photos/labels.csv").write_text("\n".join(["image,label,x0,y0,x1,y1", *lines]))
    project.write("datasets/photos.yaml", read_yaml(ROOT / "config/datasets/photos.yaml"))
    project.change("tables/tiny.yaml", {"leaderboard": {"datasets": ["photos"], "figures": {"maps": {"kind": "maps"}}}})
    project.build("small_leaderboard")
    lines = [line for line in project.table(scale="small") if line["method"] == "cam"]
    located = ["top1_loc", "gt_known_loc", "max_box_acc", "max_box_acc_v2"] * with_boxes
    assert [(line["metric"], line["n"]) for line in lines] == [(metric, "3") for metric in ("top1_cls", *located)]


def test_the_tutorial_s_leaderboard_needs_only_the_user_s_photos(shipped):
    squares.class_folders()
    jobs = shipped.pending(follow("own-photos.md"))
    assert {job.step for job in jobs}.isdisjoint({"download", "generate"})
    assert {"centre", "cam", "trt", "weakloc"} <= {job.recipe.method for job in jobs if job.step == "train"}


def test_every_shipped_recipe_can_be_planned_on_photos():
    images = Images(pack=Path("pack"), identity="0", split="train")
    choice = fitting.choose("weakloc", {}, "small", 0, None)
    config = choice.resolved()[0]
    planner = runs.PhotoPlanner(config, runs.Order(choice=choice, images=images, count=11))
    for name in (elsewhere := {"sec_saliency", "sec_gain_saliency", "pal_after_ilsvrc"}):
        with pytest.raises(WeaklocError, match="also trains on"):
            planner.run(config.recipe(name, "small", {"dataset": runs.DATASET}), 0)
    for name in config.recipes.files.keys() - elsewhere:
        train = planner.run(config.recipe(name, "small", {"dataset": runs.DATASET}), 0).recipe.train
        assert train is None or (train.batch <= 12 and round(train.epochs * max(1, 11 // train.batch)) >= 40), name


def test_the_tutorial_adds_a_method(project, monkeypatch):
    shutil.copytree(ROOT / "src", "src", ignore=shutil.ignore_patterns("__pycache__"))
    target = follow("adding-a-method.md")
    monkeypatch.setattr(plugins, "SOURCE", Path("src").absolute())
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(Path("src/weakloc/methods").absolute())])
    project.build(target)
    rows = {(line["method"], line["variant"]) for line in project.table("lse")}
    assert rows == {("centre", ""), ("cam", ""), ("lse", ""), ("lse", "sharp")}
    assert Path("results/demo/figures/lse_maps.png").exists()
    squares.class_folders()
    fit("photos", "--recipe", "lse", "--out", "model", "--set", "train.epochs=15")
    assert header()["recipe"]["backbone"] == TINY["recipes/tiny.yaml"]["cam"]["backbone"]
    assert all(one.image.startswith(one.boxes[0].label) for one in weakloc.load("model").locate("photos", False))
