"""Progressive adversarial learning, and the erasing baselines."""

import numpy as np
import pytest
import torch
from torch import nn

from tests.networks import batch, network, predicted
from weakloc.data.packed import open_images
from weakloc.methods import adl, curriculum
from weakloc.plan.targets import Plan

IMAGES = batch().images


@pytest.mark.parametrize("reading", ["first", "last", "twice"])
def test_erasing_changes_the_output(reading):
    erased, whole = (
        predicted("pal", network("pal", "resnet18", reading=reading, delta=delta), IMAGES)[1] for delta in (0.5, 1)
    )
    assert (erased - whole).abs().max() > 0.01 * whole.abs().max()
    if reading == "twice":
        torch.testing.assert_close(whole, predicted("pal", network("pal", "resnet18", stages=[]), IMAGES)[1])


@pytest.mark.parametrize(
    ("reading", "expected"), [("first", [0, 7, 14]), ("last", [20, 7, 10]), ("twice", [20, 0, 14])]
)
def test_each_reading_on_three_cells(reading, expected):
    """F is (0, 7, 10), so E is (0, 7, 0). R doubles and shifts: R(F) is (20, 0, 14), and R(E) is (0, 0, 14)."""
    first = torch.tensor([0.0, 7, 10]).view(1, 1, 1, 3)
    merged = network("pal", reading=reading, delta=0.8).merged(first, lambda features: 2 * features.roll(1, 3))
    assert merged.flatten().tolist() == expected


def test_mirrored_heads_give_twice_the_plain_loss():
    both, plain = network("pal", absence="independent"), network("pal", absence="none")
    both.load_state_dict(plain.state_dict() | {"absent.weight": -plain.head.weight, "absent.bias": -plain.head.bias})
    data = batch()
    entropy = nn.functional.binary_cross_entropy_with_logits(
        plain.classify(plain.features(data.images)), data.present.float()
    )
    assert plain.loss(data)["loss"].item() == pytest.approx(entropy.item())
    assert both.loss(data)["loss"].item() == pytest.approx(2 * entropy.item())


def test_a_class_that_goes_unlabelled_is_not_taught_to_be_absent():
    made = network("pal", absence="none")
    made.trusted[:2] = False
    made.loss(batch([[1, 0, 0, 0], [0, 0, 1, 0]]))["loss"].backward()
    assert (made.head.weight.grad.abs().sum(1) > 0).tolist() == [True, False, True, True]


def test_each_class_gives_its_easiest_third_to_the_first_stage_and_every_stage_takes_the_same_steps():
    present = np.repeat(np.eye(2, dtype=bool), [6, 3], 0)
    stages = curriculum.first_stages(np.array([5, 4, 3, 2, 1, 0, 70, 80, 90]), present)
    assert stages.tolist() == [2, 2, 1, 1, 0, 0, 0, 1, 2]
    rng = np.random.default_rng(0)
    assert sorted(curriculum.visits(rng, stages, 0)) == [4, 4, 4, 5, 5, 5, 6, 6, 6]
    assert sorted(curriculum.visits(rng, stages, 7)) == list(range(9))


def test_small_objects_are_harder_and_only_the_order_from_boxes_says_that_it_uses_them(project):
    pack, rows = open_images(project.run()[1].images)
    sides = [np.diff(np.reshape(pack.objects(row)[0].corners, (2, 2)), axis=0) / pack.size(row) for row in rows]
    shares = np.prod(sides, (1, 2))
    np.testing.assert_allclose(
        curriculum.difficulty(pack, rows, "boxes"), -0.28 * (shares - np.mean(shares)) / np.std(shares), atol=1e-5
    )
    pack.objects = pack.boxes = None
    assert len(set(curriculum.difficulty(pack, rows, "labels"))) > 20
    recipes = (
        Plan().config.recipe("cam", "demo", {"method": "pal", "options": {"ordering": one}})
        for one in ("boxes", "labels")
    )
    assert [recipe.supervision for recipe in recipes] == ["labels + order from boxes", "labels"]


def test_hide_and_seek_zeroes_whole_squares_in_training_only():
    made = network("has", probability=0.25)
    squares = made.hidden(torch.ones(200, 3, 64, 64)).unfold(2, 16, 16).unfold(3, 16, 16).mean((1, 4, 5))
    assert squares.unique().tolist() == [0, 1]
    assert squares.mean().item() == pytest.approx(0.75, abs=0.03)
    torch.testing.assert_close(predicted("has", made, IMAGES), predicted("cam", network("cam"), IMAGES))


def test_adl_drops_the_peak_or_weighs_by_the_sigmoid_in_training_only():
    features = torch.tensor([[0.0, 2, 10], [0, 4, 10]]).view(1, 2, 1, 3)
    assert adl.attended(features, True, 0.9).flatten().tolist() == [0, 2, 0, 0, 4, 0]
    assert adl.attended(features, False, 0.9)[0, 1, 0, 1].item() == pytest.approx(4 / (1 + np.exp(-3)))
    made, plain = network("adl"), network("cam")
    torch.testing.assert_close(predicted("adl", made, IMAGES), predicted("cam", plain, IMAGES))
    assert made.train().loss(batch())["loss"] != plain.train().loss(batch())["loss"]


def test_acols_second_head_never_sees_what_the_first_found():
    made, seen = network("acol", neck=8, stride=8, threshold=0.6).eval(), []
    made.neck_b.register_forward_pre_hook(lambda module, inputs: seen.append(inputs[0]))
    first = torch.einsum("ck,bkhw->bchw", made.head.weight, made.features(IMAGES))
    first = first - first.amin((2, 3), keepdim=True)
    first = first / first.amax((2, 3), keepdim=True)
    maps = predicted("acol", made, IMAGES)[1]
    made.loss(batch())
    erased = [features.abs().sum(1) == 0 for features in seen]
    assert torch.equal(torch.stack(erased[:4], 1), first >= 0.6)
    assert torch.equal(erased[4][0], (first[0, [0, 2]] >= 0.6).any(0))
    assert (maps >= first - 1e-3).all()
    assert (maps > first + 0.1).any()
