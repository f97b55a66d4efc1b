"""Configuration: how entries combine, and what a mistake is told."""

from pathlib import Path

import pytest

from weakloc.errors import Unavailable, WeaklocError
from weakloc.plan.config import Config
from weakloc.plan.targets import Plan

RECIPES, TABLES = "recipes/tiny.yaml", "tables/tiny.yaml"


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("config.yaml", {"seed": 1}, "config.yaml: unknown key 'seed'. Did you mean 'seeds'"),
        ("config.yaml", {"seeds": [1, 1]}, "listed twice"),
        (
            RECIPES,
            {"cam": {"train": {"epoch": 1}}},
            "tiny.yaml: cam: train: unknown key 'epoch'.*Valid: augment, batch",
        ),
        (RECIPES, {"cam": {"train": {"lr": -1}}}, "train.lr: Input should be greater than 0, not -1"),
        (RECIPES, {"cam": {"method": "kam"}}, "unknown method 'kam'. Did you mean 'cam'.*centre"),
        (RECIPES, {"cam": {"dataset": "cubs"}}, "unknown dataset 'cubs'"),
        (RECIPES, {"cam": {"options": {"strides": 8}}}, "options: unknown key 'strides'"),
        (RECIPES, {"cam": {"when": {"paper": {"sise": 8}}}}, "unknown key 'sise'"),
        (RECIPES, {"cam": {"when": {"papers": {}}}}, "unknown condition under `when` 'papers'"),
        (RECIPES, {"cam": {"extends": "cam"}}, "goes in a circle"),
        (RECIPES, {"cam": {"size": 64}}, "resize must be at least the size"),
        (TABLES, {"leaderboard": {"metrics": ["maxboxacc"]}}, "unknown metric 'maxboxacc'. Did you mean 'max_box_acc'"),
        (TABLES, {"leaderboard": {"metrics": ["corloc"]}}, "needs `per_class: true`"),
        (TABLES, {"leaderboard": {"rows": [{"recipe": "cams"}]}}, "unknown recipe 'cams'"),
        (TABLES, {"leaderboard": {"scoring": [{"protocol": "tscam"}]}}, "'wsolevaluation', 'ts_cam'"),
        (TABLES, {"leaderboard": {"rows": [{"recipe": "cam"}, {"recipe": "cam"}]}}, "two rows are both"),
        (TABLES, {"leaderboard": {"figures": {"a": {"kind": "maps", "rows": ["x"]}}}}, "figures.a: unknown row 'x'"),
        (RECIPES, {"cam": {"start_from": {"recipe": "cam"}}}, "go in a circle"),
    ],
)
def test_a_mistake_names_its_place_and_the_valid_choices(project, name, changes, message):
    project.change(name, changes)
    with pytest.raises(WeaklocError, match=message):
        Plan().outputs("demo")


def test_broken_yaml_names_its_file_and_line(project):
    Path("config/recipes/mine.yaml").write_text("a:\n  size: 1\n  size: 2\n")
    with pytest.raises(WeaklocError, match=r"(?s)mine.yaml.*line 3"):
        Plan()


def test_the_scale_overrules_the_dataset_and_a_row_overrules_both(project):
    Path("config/recipes/mine.yaml").write_text(
        """
        mine:
          extends: cam
          train: {lr: 1e-3, drops: [1]}
          when:
            demo: {train: {epochs: 3, drops: null}}
            cub: {train: {epochs: 4, batch: 2}}
        """
    )
    config = Config(Path("config"))
    demo, paper = (config.recipe("mine", scale).train for scale in ("demo", "paper"))
    assert (demo.lr, demo.epochs, demo.batch, demo.drops) == (0.001, 3, 2, [])
    assert (paper.epochs, paper.drops) == (4, [1])
    assert config.recipe("mine", "demo", {"train": {"epochs": 5}}).train.epochs == 5


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ({"backbone": "resnet50.tv_in1k"}, "ImageNet-1k"),
        ({"backbone": "vit_small_patch14_dinov2.lvd142m"}, "LVD-142M"),
        ({"backbone": "convnext_tiny.fb_in22k_ft_in1k"}, "ImageNet-22k + ImageNet-1k"),
        ({"weights": "random"}, "none"),
    ],
)
def test_a_row_knows_its_pretraining(project, recipe, expected):
    assert Config(Path("config")).recipe("cam", "demo", {"weights": "pretrained"} | recipe).pretraining == expected


def test_data_that_only_the_user_has_is_left_out_of_all_and_stops_its_own_table(project):
    part = {"folder": "x", "archive": {"name": "x.tar", "by_hand": "its authors"}}
    project.change(
        "datasets/tiny.yaml",
        {"closed": {"title": "Closed", "reader": "cub", "parts": {"images": part}, "counts": {"train": 1}}},
    )
    project.change(TABLES, {"leaderboard": {"datasets": ["cub", "closed"]}})
    with pytest.raises(Unavailable, match=r"(?s)Needed by leaderboard: Closed.*Get x.tar from its authors"):
        Plan().outputs("demo_leaderboard")
    assert "Get x.tar from its authors" in Plan().left_out("demo")
    project.build("demo")
    assert {line["dataset"] for line in project.table()} == {"cub"}
    assert "What needs Closed is left out" in Path("results/demo/tables/leaderboard/table.md").read_text()
