"""DVC around the real Snakemake: build, share, compare."""

import json
import shutil
from pathlib import Path

import pytest

from tests.project import ROOT, Project
from weakloc.housekeeping import track
from weakloc.plan.config import Config, read_yaml
from weakloc.plan.fields import SCALES


def test_there_is_a_stage_for_each_table_and_scale():
    stages, config = read_yaml(ROOT / "dvc.yaml")["stages"], Config(ROOT / "config")
    for scale in SCALES:
        assert sorted(stages[scale]["foreach"]) == sorted(config.tables_at(scale))


def test_a_real_dataset_is_shared_only_on_request():
    for scale in ("demo", "paper"):
        Path(f"data/{scale}/cub").mkdir(parents=True)
        Path(f"data/{scale}/cub/id-0").touch()
        Path(f"data/{scale}/cub.json").touch()
    Path("results/paper/runs/cam/unfinished").mkdir(parents=True)
    by_default = {"data/demo/cub", "data/demo/cub.json", "data/paper/cub.json"}
    assert set(map(str, track.shareable(False))) == by_default
    assert set(map(str, track.shareable(True))) == by_default | {"data/paper/cub"}


@pytest.mark.workflow
def test_a_table_is_built_shared_and_compared(tmp_path, monkeypatch):
    project = Project.tiny(tmp_path / "a project")
    monkeypatch.chdir(project.root)
    table = {"rows": [{"recipe": "cam"}], "scoring": [{"threshold": 0.2}], "figures": {"maps": {"kind": "maps"}}}
    other = {"title": "Other", "datasets": ["cub"], "metrics": ["pxap"], "rows": [{"recipe": "centre"}]}
    project.change("tables/tiny.yaml", {"leaderboard": table, "other": other})
    Path(".dvc").mkdir()
    for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        shutil.copy(ROOT / name, name)
    project.command("git", "init", "--quiet")
    project.command("git", "config", "user.name", "test")
    project.command("git", "config", "user.email", "test@example.org")
    project.command("dvc", "remote", "add", "--default", "store", str(tmp_path / "remote"))
    assert "Name a table" in project.command("dvc", "repro", check=False).stdout
    assert not Path("results").exists()

    project.command("dvc", "repro", "demo@leaderboard")
    assert [path.name for path in Path("results/demo/runs").iterdir()] == ["cam"]
    project.command("git", "add", "--all")
    project.command("git", "commit", "--quiet", "--message", "Build")
    tracked = project.command("git", "ls-files", "results", "data").stdout.split()
    assert {Path(name).suffix for name in tracked} == {".dvc", ".json", ".csv"}
    project.command("dvc", "push")

    project.command("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    monkeypatch.chdir(clone.root)
    clone.command("dvc", "pull")
    assert "Nothing to be done" in clone.command("snakemake", "-n", "demo_leaderboard").stdout
    assert clone.table() == project.table()
    shutil.rmtree("results/demo/figures")
    assert clone.build("demo_figures") == ["figure"]

    monkeypatch.chdir(project.root)
    setting = "config/tables/tiny.yaml:leaderboard.scoring.0.threshold=0.9"
    output = project.command("dvc", "exp", "run", "demo@leaderboard", "-S", setting).stdout
    assert "rule score" in output
    assert "rule train" not in output
    assert "0.9" in project.command("dvc", "params", "diff").stdout
    changed = json.loads(project.command("dvc", "metrics", "diff", "--json").stdout.splitlines()[-1])
    assert "cam/test_resnet/cub/test/wsolevaluation@0.9.pxap" in changed["results/demo/metrics/leaderboard.json"]
    assert (
        "box_accuracy"
        in project.command("dvc", "plots", "show", "--json", "results/demo/curves/leaderboard.csv").stdout
    )
