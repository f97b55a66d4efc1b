"""What holds for every method and every shipped recipe: on one process, on two, and on a GPU."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from tests.methods import jobs_of_each_method, shrunk, tiny_shipped
from tests.project import ROOT, make
from weakloc import storage
from weakloc.data.packed import open_images
from weakloc.localization.maps import Maps
from weakloc.models import checkpoint, weights
from weakloc.plan.targets import Plan
from weakloc.training import optimizer, passes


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


class HostWatch(TorchFunctionMode):
    """Follows what is computed from a batch's tensors on the device, and notes each read of it by the host."""

    READS = ("item", "tolist", "numpy", "cpu", "nonzero", "unique", "masked_select", "__bool__", "__int__", "__index__")

    def __init__(self, *on_device):
        super().__init__()
        self.on_device, self.reads = {id(tensor): tensor for tensor in on_device}, []

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        if sources := [leaf for leaf in tree_leaves((arguments, keywords)) if id(leaf) in self.on_device]:
            by_mask = function.__name__ == "__getitem__" and any(
                one.dtype == torch.bool for one in sources if one is not arguments[0]
            )
            self.reads += [function.__name__] * (function.__name__ in self.READS or by_mask)
            self.on_device |= {id(leaf): leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)}
        return result


def test_no_step_makes_the_host_wait_for_the_device(project, monkeypatch):
    backward, reads = passes.backward, {}

    def watched(network, batch, *arguments):
        batch = replace(batch, host_present=batch.present.clone(), host_positions=batch.positions.clone())
        on_device = batch.images, batch.labels, batch.present, batch.positions, batch.windows, *network.parameters()
        with HostWatch(*on_device) as watch:
            terms = backward(network, batch, *arguments)
            terms["loss"].item()  # the one read that must be seen
        reads[type(network).__module__] = watch.reads
        return terms

    runs = [run for run, _ in jobs_of_each_method().values() if run.recipe.train]
    monkeypatch.setattr(passes, "backward", watched)
    for run in runs:
        run.run()
    assert reads == {f"weakloc.methods.{run.recipe.method}": ["item"] for run in runs}


@pytest.mark.cuda
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_every_method_trains_on_a_gpu_and_gives_the_maps_of_the_cpu(project, monkeypatch, precision):
    for method, (run, maps) in jobs_of_each_method().items():
        with monkeypatch.context() as patch:
            patch.setenv("WEAKLOC_DEVICE", "cuda")
            patch.setenv("WEAKLOC_PRECISION", precision)
            run.run()
            maps.run()
        found = Maps.load(maps.output).maps
        maps.run()
        expected = Maps.load(maps.output).maps
        if precision == "fp32":
            np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max(), err_msg=method)  # TF32
        else:  # on average, since a method with a threshold may put a cell on its other side
            assert np.abs(found - expected).mean() <= 0.03 * np.abs(expected).max(), method
