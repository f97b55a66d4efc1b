"""The one trainer: it learns, resumes exactly, and stops with the cause."""

import json
import os
import resource
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from safetensors.torch import save_file

from tests.networks import whole_batch
from tests.project import make, wait_for
from weakloc import storage
from weakloc.data.loading import TrainingBatches
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.methods.base import Method, Setup
from weakloc.models import checkpoint, weights
from weakloc.plan.schema import Training
from weakloc.training import device, loop, optimizer, passes, state

CPU = device.Hardware(torch.device("cpu"), bf16=False)


def arrays(job):
    return storage.load(job.output, "checkpoint")[0]


def assert_same_weights(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], name)


def stop_at(monkeypatch, *steps):
    """Send the process SIGTERM during each of these steps, counted from 1."""
    model_seed = TrainingBatches.model_seed

    def seed_and_signal(batches, step):
        if step + 1 in steps:
            os.kill(os.getpid(), signal.SIGTERM)
        return model_seed(batches, step)

    monkeypatch.setattr(TrainingBatches, "model_seed", seed_and_signal)


def test_training_learns_and_records_how(project):
    _, job = project.run(train={"epochs": 40, "optimizer": "adamw", "lr": 0.005})
    job.run()
    curve = json.loads(job.output.with_name("curve.json").read_text())
    assert curve[0]["loss"] == pytest.approx(np.log(3), abs=0.05)
    assert np.mean([point["accuracy"] for point in curve[-5:]]) > 0.9
    run = storage.load_header(job.output, "checkpoint")["run"]
    assert (run["seed"], run["data_id"], run["recipe"]["train"]["lr"]) == (0, job.images.identity, 0.005)
    assert (run["versions"]["torch"], run["images_seen"]) == (torch.__version__.partition("+")[0], 40 * 24)
    assert run["hardware"].startswith("cpu")
    assert "commit" in run


@pytest.mark.parametrize("kind", ["sgd", "adamw"])
def test_a_run_stopped_twice_mid_epoch_ends_with_the_same_weights(project, monkeypatch, kind):
    _, job = project.run(train={"epochs": 3, "optimizer": kind}, options={"dropout": 0.3})
    job.run()
    unbroken = arrays(job)
    job.output.unlink()
    stop_at(monkeypatch, 2, 7)
    for step in (2, 7):
        with pytest.raises(loop.Interrupted, match=f"stopped at step {step} of 9"):
            job.run()
        assert not job.output.exists()
    job.run()
    assert_same_weights(arrays(job), unbroken)
    assert not job.unfinished.exists()


def test_a_killed_run_carries_on_from_its_last_save(project):
    _, job = project.run(train={"epochs": 30})
    script = "import sys; from weakloc import step; from weakloc.training import loop; loop.SAVE_SECONDS = 0\n"
    with subprocess.Popen([sys.executable, "-c", script + "step.main(sys.argv[1])", job.description()]) as process:
        wait_for(job.unfinished.exists)
        process.kill()
    assert 0 < state.saved_step(job.unfinished) < 90
    job.run()
    resumed = arrays(job)
    job.run()
    assert_same_weights(resumed, arrays(job))


def test_a_changed_recipe_does_not_resume_the_old_state(project, monkeypatch):
    _, old = project.run()
    _, new = project.run(train={"lr": 0.01})
    new.run()
    fresh = arrays(new)
    with monkeypatch.context() as patch:
        stop_at(patch, 2)
        with pytest.raises(loop.Interrupted):
            old.run()
    new.run()
    assert_same_weights(arrays(new), fresh)
    assert state.saved_step(old.unfinished) == 2


def test_a_full_disk_is_named_and_spoils_nothing(project, monkeypatch):
    _, job = project.run()
    stop_at(monkeypatch, 2, 4)
    with pytest.raises(loop.Interrupted):
        job.run()
    before, limit = job.unfinished.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limit[1]))
    try:
        with pytest.raises(WeaklocError, match=f"{job.unfinished}: cannot write: File too large"):
            job.run()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert job.unfinished.read_bytes() == before
    assert not list(job.unfinished.parent.glob("*.tmp"))


def test_one_run_is_never_trained_by_two_processes(project):
    _, job = project.run()
    job.unfinished.parent.mkdir(parents=True)
    with FileLock(job.unfinished.with_suffix(".lock")), pytest.raises(WeaklocError, match="by another process"):
        job.run()


def test_a_non_finite_loss_stops_the_run(project):
    _, job = project.run(train={"lr": 1e30})
    with pytest.raises(loop.Diverged, match=r"not finite (at|after) step \d.*Lower train.lr"):
        job.run()
    assert not job.output.exists()


def test_granted_gpus_that_torch_cannot_use_stop_a_paper_run(project, monkeypatch):
    _, job = project.run()
    monkeypatch.delenv("WEAKLOC_DEVICE")
    monkeypatch.setenv("SLURM_JOB_ID", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(WeaklocError, match="Slurm granted GPUs"):
        job.model_copy(update={"scale": "paper"}).run()


def test_local_weights_are_used_whole_or_not_at_all(project):
    tensors = weights.create("test_resnet", None).state_dict()
    save_file(tensors, "mine.safetensors")
    _, job = project.run(weights="mine.safetensors", train=None)
    job.run()
    np.testing.assert_array_equal(arrays(job)["backbone.net.layer1.0.conv1.weight"], tensors["layer1.0.conv1.weight"])

    del tensors["layer1.0.conv1.weight"]
    save_file(tensors, "mine.safetensors")
    _, partial = project.run(weights="mine.safetensors", train=None)
    assert partial.name != job.name
    with pytest.raises(WeaklocError, match=r"mine.safetensors.*layer1.0.conv1.weight"):
        partial.run()
    Path("mine.safetensors").write_text("<html>")
    with pytest.raises(WeaklocError, match=r"cannot build test_resnet from mine\.safetensors"):
        project.run(weights="mine.safetensors", train=None)[1].run()


def test_a_run_can_start_from_another_and_freeze_a_part(project):
    second = {"start_from": {"recipe": "cam", "skip": ["head"]}, "train": {"lr_factors": {"backbone": 0}}}
    project.change("recipes/tiny.yaml", {"second": {"extends": "cam", **second}})
    (_, first), (_, job) = project.run(), project.run("second", seed=0)
    assert job.start_from == first.output
    job.run()
    name = "backbone.net.layer1.0.conv1.weight"
    np.testing.assert_array_equal(arrays(job)[name], arrays(first)[name])
    assert not np.allclose(arrays(job)["head.weight"], arrays(first)["head.weight"])
    project.change("recipes/tiny.yaml", {"second": {"start_from": {"set": {"train": {"lr": 0.02}}}}})
    assert project.run("second")[1].name != job.name


def test_a_run_can_read_the_maps_of_another(project, monkeypatch):
    project.change(
        "recipes/tiny.yaml", {"second": {"extends": "cam", "inputs": {"cues": {"recipe": "cam", "reads": "maps"}}}}
    )
    planner, job = project.run("second")
    seen, prepare = {}, Method.prepare
    monkeypatch.setattr(Method, "prepare", lambda *given: (seen.update(given[3], rows=given[2]), prepare(*given)))
    make(planner, job)
    np.testing.assert_array_equal(storage.load(seen["cues"], "maps")[0]["rows"], seen["rows"])


def test_batches_follow_from_seed_step_and_rank(project):
    _, job = project.run()
    network = checkpoint.build(job.recipe, 3)
    network.prepare(*(opened := open_images(job.images)), {})
    images = ResizedImages(*opened, 36)
    whole = TrainingBatches(images, 32, job.recipe.train, 0, network.order, network.normalize, CPU.device)
    batches = list(whole.starting_at(0))
    assert sorted(torch.cat([batch.positions for batch in batches[:3]]).tolist()) == list(range(24))
    assert not torch.equal(batches[0].positions, batches[3].positions)
    assert torch.equal(next(whole.starting_at(4)).images, batches[4].images)
    halves = [next(replace(whole, rank=rank, world=2).starting_at(4)).images for rank in (0, 1)]
    assert torch.equal(torch.cat(halves), batches[4].images)
    assert not torch.equal(next(replace(whole, seed=1).starting_at(4)).images, batches[4].images)


def test_the_rate_follows_its_schedule():
    stepped = Training(epochs=4, lr=1, schedule="step", drops=[2, 3], warmup_epochs=1)
    assert [optimizer.rate_factor(stepped, step, 2) for step in range(8)] == pytest.approx(
        [0.5, 1, 1, 1, 0.1, 0.1, 0.01, 0.01]
    )
    assert [optimizer.rate_factor(Training(epochs=3, lr=1), step, 1) for step in range(3)] == pytest.approx(
        [1, 0.75, 0.25]
    )


class Small(Method):
    """A linear classifier for which more than `room` images are too many."""

    def __init__(self, room=8):
        super().__init__(Setup(3, 1))
        self.room, self.head = room, torch.nn.Linear(3, 3)

    def loss(self, batch):
        self.mean += 1  # as a batch norm would
        if len(batch.images) > self.room:
            raise torch.OutOfMemoryError
        return self.classification_terms(self.head(batch.images.flatten(1)), batch)


def eight_images():
    torch.manual_seed(0)
    labels = torch.arange(8) % 3
    return whole_batch(torch.randn(8, 3, 1, 1), labels, torch.eye(3).bool()[labels])


def test_accumulated_passes_give_the_whole_batch_gradient():
    batch, network = eight_images(), Small()
    expected = network.loss(batch)["loss"]
    found = passes.backward(network, batch, 4, CPU)
    torch.testing.assert_close(found["loss"], expected)
    torch.testing.assert_close(network.head.weight.grad, torch.autograd.grad(expected, network.head.weight)[0])


def test_passes_are_added_until_they_fit_in_memory():
    assert (passes.allowed(8, None), passes.allowed(8, 5), passes.allowed(8, 1)) == ([1, 2, 4], [2, 4], [4])
    network = Small(room=3)
    assert passes.fewest_that_fit(network, eight_images(), [1, 2, 4], CPU) == 4
    assert (network.head.weight.grad, network.mean.tolist()) == (None, [0, 0, 0])
    with pytest.raises(WeaklocError, match="2 images do not fit"):
        passes.fewest_that_fit(Small(room=1), eight_images(), [1, 2, 4], CPU)


def test_multi_label_data_has_a_sigmoid_for_each_class():
    network = Method(Setup(2, 1, multi_label=True))
    batch = replace(eight_images(), present=torch.tensor([[True, True], [False, False]]))
    terms = network.classification_terms(torch.tensor([[0.0, np.log(3)], [0.0, 0.0]]), batch)
    assert terms["loss"].item() == pytest.approx((3 * np.log(2) + np.log(4 / 3)) / 2)
    assert terms["accuracy"] == 0.5
