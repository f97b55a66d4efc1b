"""Every shipped method on tiny data, with random weights and small images."""

from pathlib import Path

from tests.project import TINY, Project, make
from weakloc.plan.plugins import METHODS
from weakloc.plan.targets import Plan

SMALL_BACKBONES = {"resnet": ("test_resnet", 32), "deit": ("test_vit", 32), "vit_small_patch14": ("test_vit", 32)}


def tiny_shipped(root):
    """The shipped recipes, with the tiny set of birds as `cub`."""
    project = Project.shipped(root)
    project.change("datasets/cub.yaml", {"cub": {"when": TINY["datasets/tiny.yaml"]["cub"]["when"]}})
    return project


def shrunk(config, name, scale="demo"):
    """A recipe that takes two steps of a small network, and starts from no other run."""
    recipe = config.recipe(name, scale, {"dataset": "cub"})
    changes = {"dataset": "cub", "weights": "random", "start_from": None, "maps": {"size": None}}
    if recipe.train:
        backbone, size = next(small for kind, small in SMALL_BACKBONES.items() if recipe.backbone.startswith(kind))
        train = {"epochs": 2, "batch": 24, "lr_factors": None, "augment": {"resize": size}}
        changes |= {"backbone": backbone, "size": size, "train": train}
    return config.recipe(name, scale, changes)


def jobs_of_each_method():
    """For each method, the jobs that train the recipe of its name and extract its maps. Their inputs are made."""
    planner, found = Plan().planners["demo"], {}
    for method in METHODS.names():
        run = planner.run(shrunk(planner.config, method), 0)
        for path in run.inputs:
            make(planner, planner.jobs[path])
        found[method] = run, planner.maps(run, planner.images("cub", "test"), {})
    return found


if __name__ == "__main__":  # in each process of torchrun
    import sys

    from weakloc import step

    for description in Path(sys.argv[1]).read_text().split():
        step.main(description)
