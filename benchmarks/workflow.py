"""One table with every kind of job, built from nothing through Python, Snakemake and DVC.

    python -m benchmarks.workflow [IMAGES...]

Each split of two generated datasets has so many images. The networks see 64 pixels for one epoch, so that the other
steps show: cues, masks, their export, an SVM, bootstrap intervals and figures. In Python each job has a process of its
own, with the libraries imported already.
"""

import sys
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

from benchmarks.startup import working_folder
from benchmarks.timing import Side, command, heading, row, timed
from weakloc.plan.config import merge, read_yaml
from weakloc.plan.job import Job
from weakloc.plan.targets import Plan

TARGET, STAGE = "demo_leaderboard", "demo@leaderboard"
BRIEF = {"size": 64, "train": {"epochs": 1, "augment": {"resize": 64}}}
RECIPES = {
    "cam": {
        "method": "cam",
        "dataset": "cub",
        "backbone": "resnet18.a1_in1k",
        **merge(BRIEF, {"train": {"lr": 0.005}}),
    },
    "probe": {"method": "probe", "dataset": "cub", "backbone": "resnet18.a1_in1k", "size": 64, "fits": True},
    "gradients": {"extends": "cam", "method": "backprop", "train": None, "start_from": {"recipe": "cam"}},
    "sec": {
        "extends": "cam",
        "method": "sec",
        "options": {"stride": 16},
        "cues": {
            "foreground": {"recipe": "cam"},
            "background": {"recipe": "gradients", "set": {"maps": {"all_classes": True, "layer": "layer2"}}},
            "cells": 16,
        },
    },
}
TABLE = {
    "title": "Every step",
    "datasets": ["cub"],
    "gallery": True,
    "metrics": ["top1_cls", "max_box_acc", "pxap", "miou", "cue_f1"],
    "rows": [
        {"recipe": "cam"},
        {"recipe": "probe", "scoring": [{"protocol": "labels"}]},
        {"recipe": "sec", "datasets": ["voc12"], "scoring": [{"protocol": "voc"}, {"protocol": "cues"}]},
    ],
    "figures": {"maps": {"kind": "maps", "rows": ["cam"]}, "masks": {"kind": "masks"}},
    "submissions": [{"dataset": "voc12", "split": "seg_val", "server_split": "val"}],
}


class Runner:
    def seconds(self, job: Job) -> float:
        return timed(job.run)[0]


def configure(folder: Path, count: int) -> None:
    working_folder(folder)
    config, yaml = folder / "config", YAML(typ="safe")
    for path in [*config.glob("recipes/*"), *config.glob("tables/*"), *config.glob("published/*")]:
        path.unlink()
    yaml.dump(RECIPES, config / "recipes/steps.yaml")
    yaml.dump({"leaderboard": TABLE | {"scales": ["demo"]}}, config / "tables/steps.yaml")
    sizes = {
        "cub": {"classes": 5, "train": count // 5, "test": count // 5},
        "voc12": {"train": count, "val": count, "segmented": count},
    }
    for name, generate in sizes.items():
        path = config / "datasets" / f"{name.removesuffix('12')}.yaml"
        yaml.dump(merge(read_yaml(path), {name: {"when": {"demo": {"generate": generate}}}}), path)


def in_python(folder: Path) -> dict[str, list[tuple[float, float]]]:
    """Each step's jobs, as seconds and megabytes."""
    steps = defaultdict(list)
    with chdir(folder):
        for job in Plan().pending(TARGET):
            name = f"train {job.recipe.method}" if job.step == "train" else job.step
            with Side(Runner) as side:
                steps[name].append((side.call("seconds", job), side.megabytes()))
    return steps | {"**Python**": [job for jobs in steps.values() for job in jobs]}


def main(counts: list[int]) -> None:
    found = defaultdict(list)
    for count in counts:
        with TemporaryDirectory() as scratch:
            for interface in ("python", "snakemake", "dvc"):
                configure(Path(scratch, interface), count)
            for name, jobs in in_python(Path(scratch, "python")).items():
                found[name].append((sum(seconds for seconds, _ in jobs), max(peak for _, peak in jobs)))
            found["**Snakemake**"].append(command("snakemake", TARGET, folder=Path(scratch, "snakemake"))[:2])
            found["**DVC**"].append(command("dvc", "repro", STAGE, folder=Path(scratch, "dvc"))[:2])
    heading("Step", *(cell for count in counts for cell in (f"{count:,} images, seconds", "Peak MB")))
    for name, runs in found.items():
        row(name, *(cell for seconds, peak in runs for cell in (f"{seconds:.1f}", round(peak))))


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [40, 400])
