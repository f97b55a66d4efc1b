"""TRT's two phases through the pipeline, and the shipped recipes against the released code's settings."""

import numpy as np
import pytest

from tests.project import make
from weakloc import storage
from weakloc.localization.maps import Maps
from weakloc.plan.targets import Plan
from weakloc.training.optimizer import rate_factor

TINY = {"backbone": "test_vit", "weights": "random", "size": 32}
TRAIN = {"epochs": 1, "batch": 8, "optimizer": "adamw", "lr": 0.001, "weight_decay": 0.05, "augment": {"resize": 36}}


def test_phase_two_keeps_the_weights_and_the_classification_of_phase_one(project):
    first = {"method": "trt", "dataset": "cub", "train": TRAIN, **TINY}
    second = {"extends": "first", "options": {"phase": 2}, "start_from": {"recipe": "first"}}
    project.write("recipes/trt.yaml", {"first": first, "second": second})
    planner = Plan().planners["demo"]
    runs = [planner.run(planner.config.recipe(name, "demo"), 0) for name in ("first", "second")]
    one, two = (Maps.load(make(planner, planner.maps(run, planner.images("cub", "test"), {}))) for run in runs)
    before, after = (storage.load(run.output, "checkpoint")[0] for run in runs)
    assert all(np.array_equal(weights, after[name]) for name, weights in before.items())
    assert {name.split(".")[0] for name in after.keys() - before.keys()} == {"cam"}
    assert two.logits == pytest.approx(one.logits, abs=1e-5)
    assert (len(one.maps), len(two.maps)) == (12, 12 * 3)  # one map for all classes, then one for each


@pytest.mark.parametrize(
    ("name", "dataset", "u", "rates"),
    [
        ("trt", "cub", 0.6, {14: 5e-5, 15: 5e-6, 30: 5e-7}),
        ("trt_384", "cub", 0.65, {14: 5e-5, 15: 1e-5, 30: 2e-6}),
        ("trt", "ilsvrc", 0.95, {1: 5e-4, 2: 2e-4, 3: 2e-4, 12: 5e-4 * 0.4**6}),
    ],
)
def test_a_shipped_second_phase_starts_from_the_released_first(shipped, name, dataset, u, rates):
    config = Plan().config
    second = config.recipe(name, "paper", {"dataset": dataset})
    first = config.referenced(second.start_from, second, "paper")
    assert (first.backbone, first.size, first.train.augment) == (second.backbone, second.size, second.train.augment)
    assert (first.options.get("u", 0.6), second.options.get("u", 0.6)) == (u, u)
    assert (first.options.get("phase", 1), second.options["phase"], first.train.epochs) == (1, 2, max(rates))
    assert {epoch: first.train.lr * rate_factor(first.train, epoch - 1, 1) for epoch in rates} == pytest.approx(rates)
    on_ilsvrc = dataset == "ilsvrc"
    assert (first.options.get("label_smoothing", 0), second.options.get("label_smoothing", 0)) == (0.1 * on_ilsvrc, 0)
    assert first.options.get("pretrained_head", False) == bool(first.train.augment.rand_augment) == on_ilsvrc
