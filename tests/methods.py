"""Every shipped method on tiny data, with random weights and small images."""

from pathlib import Path

from tests.project import TINY, Project, make
from weakloc.plan.plugins import METHODS
from weakloc.plan.targets import Plan

# Options that name something of a real backbone or dataset.
REAL = dict.fromkeys(["dense", "pretrained_head", "enlarge", "among", "annotated", "unlabelled", "words"])
TINY_CAM = TINY["recipes/tiny.yaml"]["cam"] | {
    "train": {"epochs": 1, "batch": 8, "lr": 0.05, "augment": {"resize": 32}}
}
TINY_GRADIENTS = {key: TINY_CAM[key] for key in TINY_CAM.keys() - {"train"}} | {
    "method": "backprop",
    "start_from": {"recipe": "tiny_cam"},
    "maps": {"all_classes": True},
}
TINY_CUES = {
    "foreground": {"recipe": "tiny_cam"},
    "background": {"recipe": "tiny_gradients", "inherit": None},
    "below": None,
    "cells": 8,
}


def tiny_shipped(root):
    """The shipped recipes, with the tiny set of birds as `cub`."""
    project = Project.shipped(root)
    project.change("datasets/cub.yaml", {"cub": {"when": TINY["datasets/tiny.yaml"]["cub"]["when"]}})
    project.write("recipes/tiny.yaml", {"tiny_cam": TINY_CAM, "tiny_gradients": TINY_GRADIENTS})
    return project


def shrunk(config, name, scale="demo"):
    """A recipe that takes two steps of a small network, and starts from no other run."""
    recipe = config.recipe(name, scale, {"dataset": "cub"})
    changes = {"dataset": "cub", "weights": "random", "start_from": None, "maps": {"size": None}}
    if recipe.backbone:
        is_transformer = recipe.backbone.startswith(("deit", "vit"))
        options = {} if is_transformer else REAL | ({"neck": 8} if recipe.options.get("neck") else {})
        changes |= {"backbone": "test_vit" if is_transformer else "test_resnet", "size": 32, "options": options}
    if recipe.train:
        changes["train"] = {"epochs": 2, "batch": 24, "lr_factors": None, "augment": {"resize": 32}}
    if recipe.cues:
        changes["cues"] = TINY_CUES
    return config.recipe(name, scale, changes)


def jobs_of_each_method():
    """For each method, the jobs that train the recipe of its name and extract its maps. Their inputs are made."""
    planner, found = Plan().planners["demo"], {}
    for method in METHODS.names():
        recipe = shrunk(planner.config, method)
        if method == "attention":  # with nothing drawn at random, and no optimizer that magnifies rounding
            train = recipe.train.model_copy(update={"optimizer": "sgd", "lr": 0.05})
            recipe = recipe.model_copy(update={"options": {"drop_path": 0}, "train": train})
        run = planner.run(recipe, 0)
        for path in run.inputs:
            make(planner, planner.jobs[path])
        found[method] = run, planner.maps(run, planner.images("cub", "test"), {})
    return found


if __name__ == "__main__":  # in each process of torchrun
    import sys

    from weakloc import step

    for description in Path(sys.argv[1]).read_text().split():
        step.main(description)
