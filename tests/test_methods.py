"""What holds for every method and every shipped recipe: on one process, on two, and on a GPU."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.methods import jobs_of_each_method, shrunk, tiny_shipped
from tests.project import ROOT, make
from weakloc import storage
from weakloc.data.packed import open_images
from weakloc.localization.maps import Maps
from weakloc.models import checkpoint, weights
from weakloc.plan.targets import Plan


@pytest.fixture
def project(tmp_path):
    return tiny_shipped(tmp_path)


def test_every_shipped_recipe_trains(project):
    planner = Plan().planners["demo"]
    recipes = (shrunk(planner.config, name, "paper") for name in planner.config.recipes.files)
    for run in {run.name: run for recipe in recipes if recipe.train for run in [planner.run(recipe, 0)]}.values():
        make(planner, run)
        curve = json.loads(run.output.with_name("curve.json").read_text())
        assert [point["step"] for point in curve] == [1, 2], run.name
        assert np.isfinite([point["loss"] for point in curve]).all(), run.name


def test_every_planned_run_fits_its_real_backbone(shipped_plan, monkeypatch):
    """Names of backbones and of modules, which tiny stand-ins cannot check."""
    from weakloc.training import optimizer

    for name in ("uniform_", "normal_", "erfinv_"):  # drawing the weights is most of the time
        monkeypatch.setattr(torch.Tensor, name, lambda tensor, *_, **__: tensor.zero_())
    networks = {}
    for run in shipped_plan:
        recipe = run.recipe
        if recipe.train:
            weights._check_name(recipe.backbone)
            shape = [recipe.options.get(name) for name in ("phase", "dense", "absence")]
            key = recipe.method, recipe.backbone, json.dumps([recipe.train.lr_factors, shape])
            networks.setdefault(key, recipe)
    for recipe in networks.values():
        assert optimizer.build(checkpoint.build(recipe, 5), recipe.train).param_groups


@pytest.fixture
def shipped_plan(project):
    plan = Plan()
    return [job for job in plan.pending("all", "small", "demo_all") if job.step == "train"]


@pytest.mark.workflow
def test_two_processes_train_every_method_and_score_each_image_once(project):
    jobs = jobs_of_each_method()
    Path("jobs").write_text("\n".join(job.description() for pair in jobs.values() for job in pair))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    project.command(*torchrun, "--nproc-per-node=2", "-m", "tests.methods", "jobs", PYTHONPATH=f"{ROOT}:{ROOT / 'src'}")
    for method, (run, maps) in jobs.items():
        record = storage.load_header(run.output, "checkpoint")["run"]
        assert (record["processes"], record["images_seen"]) == (2, 48 if run.recipe.train else 0), method
        shared = Maps.load(maps.output)
        assert shared.rows.tolist() == open_images(maps.images)[1].tolist(), method
        maps.run()
        alone = Maps.load(maps.output)
        for position in range(12):
            for found, expected in zip(shared.at(position), alone.at(position), strict=True):
                np.testing.assert_allclose(found, expected, atol=1e-4, err_msg=method)

    # Where nothing depends on the other images of a pass, the number of processes does not matter at all.
    run, _ = jobs["attention"]
    shared = storage.load(run.output, "checkpoint")[0]
    run.run()
    for name, expected in storage.load(run.output, "checkpoint")[0].items():
        np.testing.assert_allclose(shared[name], expected, atol=1e-5, err_msg=name)


@pytest.mark.cuda
def test_every_method_trains_on_a_gpu_and_gives_the_maps_of_the_cpu(project, monkeypatch):
    for method, (run, maps) in jobs_of_each_method().items():
        monkeypatch.setenv("WEAKLOC_DEVICE", "cuda")
        run.run()
        maps.run()
        found = Maps.load(maps.output).maps
        monkeypatch.setenv("WEAKLOC_DEVICE", "cpu")
        maps.run()
        expected = Maps.load(maps.output).maps
        np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max(), err_msg=method)  # TF32
