"""A scratch working folder, whose jobs run in this process or through the real Snakemake."""

import csv
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from weakloc.plan.config import merge, read_yaml
from weakloc.plan.targets import Plan

ROOT = Path(__file__).parents[1]

TINY = {
    "config.yaml": {"seeds": [0]},
    "datasets/tiny.yaml": {
        "cub": {
            "title": "Birds",
            "reader": "cub",
            "parts": read_yaml(ROOT / "config/datasets/cub.yaml")["cub"]["parts"],
            "counts": {"classes": 3, "train": 24, "test": 12},
            "when": {"demo": {"generate": {"classes": 3, "train": 8, "test": 4}}},
        }
    },
    "recipes/tiny.yaml": {
        "centre": {"method": "centre", "dataset": "cub", "size": 32},
        "cam": {
            "method": "cam",
            "dataset": "cub",
            "backbone": "test_resnet",
            "weights": "random",
            "size": 32,
            "options": {"stride": 8},
            "train": {"epochs": 2, "batch": 8, "lr": 0.05, "augment": {"resize": 36}},
        },
    },
    "tables/tiny.yaml": {
        "leaderboard": {
            "title": "Tiny",
            "headline": True,
            "datasets": ["cub"],
            "metrics": ["top1_cls", "top1_loc", "gt_known_loc", "max_box_acc", "max_box_acc_v2", "pxap"],
            "rows": [{"recipe": "centre"}, {"recipe": "cam"}],
        }
    },
}


@dataclass
class Project:
    root: Path

    @classmethod
    def tiny(cls, root):
        project = cls(root)
        for name, tree in TINY.items():
            project.write(name, tree)
        return project

    @classmethod
    def shipped(cls, root):
        shutil.copytree(ROOT / "config", root / "config")
        return cls(root)

    def write(self, name, tree):
        path = self.root / "config" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        YAML(typ="safe").dump(tree, path)

    def change(self, name, changes):
        self.write(name, merge(read_yaml(self.root / "config" / name), changes))

    def pending(self, target):
        """The jobs that the target still needs, in order. The report, which follows any change, is left aside."""
        return [job for job in Plan().pending(target) if job.step != "report"]

    def build(self, target):
        """Run the pending jobs here, and return their steps."""
        jobs = self.pending(target)
        for job in jobs:
            job.run()
        return [job.step for job in jobs]

    def table(self, name="leaderboard", scale="demo"):
        with (self.root / "results" / scale / "tables" / name / "table.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def add_workflow(self):
        for name in ("workflow", "slurm"):
            if not (self.root / name).exists():
                shutil.copytree(ROOT / name, self.root / name, ignore=shutil.ignore_patterns("site.yaml"))

    def run(self, recipe="cam", seed=0, **changes):
        """The demo's planner, and the job that trains a recipe, with its inputs made."""
        planner = Plan().planners["demo"]
        job = planner.run(planner.config.recipe(recipe, "demo", changes), seed)
        for path in job.inputs:
            make(planner, planner.jobs[path])
        return planner, job

    def command(self, *arguments, check=True, **variables):
        """Run snakemake, dvc or weakloc as a user would."""
        self.add_workflow()
        done = subprocess.run(
            arguments,
            cwd=self.root,
            env=environment(**variables),
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert not check or done.returncode == 0, done.stdout
        return done


def environment(**variables):
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"} | variables


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def make(planner, job):
    """Run a job of a planner, after those that it needs. Returns its output."""
    if not job.output.exists():
        for path in job.inputs:
            make(planner, planner.jobs[path])
        job.run()
    return job.output
