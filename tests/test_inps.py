"""InPS, Mixup, CutMix and Cutout, and the mid-level head that they share."""

from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, one_hot

from tests.networks import whole_batch
from weakloc.errors import WeaklocError
from weakloc.methods import inps, rectangles
from weakloc.methods.base import Setup
from weakloc.methods.mixing import MapOptions, MidHead
from weakloc.plan.plugins import METHODS
from weakloc.plan.targets import Plan
from weakloc.report.figures import mixed as mixed_figure

MIXING = ["inps", "mixup", "cutmix", "cutout"]
SIDE, CLASSES = 32, 4


def build(method, multi_label=False, trained=True, **options):
    torch.manual_seed(0)
    module = METHODS.load(method)
    setup = Setup(CLASSES, SIDE, "test_resnet", multi_label=multi_label)
    network = module.Network(module.Options(stride=8, **options), setup)
    for name, weight in network.named_parameters():
        if trained and name in ("head.weight", "mid.linear.weight"):
            torch.nn.init.normal_(weight)
    return network


def batch_of(*labels):
    labels = torch.tensor(labels)
    images = torch.randn(len(labels), 3, SIDE, SIDE, generator=torch.Generator().manual_seed(1))
    return whole_batch(images, labels, one_hot(labels, CLASSES).bool())


def mixed_by(network, batch):
    return network.mix(batch.images, batch.present, torch.arange(len(batch.images)) ^ 1)


def with_boxes(network, *boxes):
    network.draw_boxes = lambda images, present: torch.tensor(boxes)
    return network


def test_pairs_share_a_class_and_visit_every_image():
    groups = np.array([0] * 6 + [3] * 5 + [7])
    orders = [inps.paired_order(groups, np.random.default_rng(seed)) for seed in range(40)]
    for order in orders:
        first, second = order.reshape(-1, 2).T
        assert (groups[first] == groups[second]).all()
        assert (len(order), set(order)) == (14, set(range(12)))
        assert first[first == second].tolist() == [11]  # it has no classmate
    assert {order[np.flatnonzero(order == 0)[0] ^ 1] for order in orders} == {1, 2, 3, 4, 5}
    assert {groups[order[0]] for order in orders} == {0, 3, 7}


def test_multi_label_pairs_share_all_their_labels():
    present = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]], bool).repeat(3, 0)
    pack = SimpleNamespace(presence=lambda rows: present, sole_labels=lambda rows: np.repeat([-1, -1, -1, 0], 3))
    network = build("inps", multi_label=True)
    network.prepare(pack, np.arange(12), {})
    order = network.order(np.random.default_rng(0), 0)
    assert set(order) == set(range(12))
    assert (present[order[::2]] == present[order[1::2]]).all()


def test_a_pair_swaps_both_ways_from_the_unchanged_images_and_keeps_its_label():
    batch = batch_of(2, 2)
    before = batch.images.clone()
    images, targets = with_boxes(build("inps", probability=1), [0, 0, 8, 4], [4, 2, 12, 6]).augmented(batch)
    expected = before.clone()
    expected[0, :, 0:4, 0:8], expected[1, :, 2:6, 4:12] = before[1, :, 2:6, 4:12], before[0, :, 0:4, 0:8]
    torch.testing.assert_close(images, expected)
    assert targets.tolist() == [[0, 0, 1, 0]] * 2
    assert torch.equal(batch.images, before)


def test_partners_of_any_class_mix_their_labels_by_area():
    network = with_boxes(build("inps", probability=1, partners="any"), [0, 0, 16, 16], [0, 0, 32, 16])
    assert network.augmented(batch_of(0, 3))[1].tolist() == [[0.75, 0, 0, 0.25], [0.5, 0, 0, 0.5]]


def test_a_pair_with_a_thin_box_a_constant_map_or_no_label_stays():
    batch = batch_of(1, 1)
    assert torch.equal(mixed_by(with_boxes(build("inps"), [0, 0, 9, 1], [0, 0, 9, 9]), batch).images, batch.images)
    assert torch.equal(mixed_by(build("inps", trained=False), batch).images, batch.images)
    unlabelled = replace(batch, present=torch.zeros_like(batch.present))
    assert torch.equal(mixed_by(build("inps", multi_label=True), unlabelled).images, batch.images)


def test_attention_is_the_true_classes_map_in_evaluation_mode_and_changes_nothing():
    network, batch = build("inps"), batch_of(3, 3, 1, 1)
    before = deepcopy(network.state_dict())
    pool = network.attention(batch.images, batch.present)
    assert all(module.training for module in network.modules())
    torch.testing.assert_close(network.state_dict(), before, atol=0, rtol=0)
    for maps, heads in zip(pool, ["high", "mid"], strict=True):
        predicted = network.eval().predict(batch.images, MapOptions(heads=heads)).maps(batch.labels[:, None])
        torch.testing.assert_close(maps, predicted[:, 0])
        assert not maps.requires_grad


@pytest.mark.parametrize(("alpha", "beta"), [(1, 1), (2, 6), (6, 2)])
def test_each_image_draws_a_threshold_and_each_pair_a_head(alpha, beta):
    # On a ramp, a box starts at its threshold. One head's ramp runs along x, the other's along y.
    network, ramp = build("inps", alpha=alpha, beta=beta), torch.arange(float(SIDE)).expand(1000, SIDE, SIDE)
    network.attention = lambda images, present: [ramp, ramp.mT]
    x0, y0 = network.draw_boxes(torch.empty(1000, 0, SIDE, SIDE), None)[:, :2].T
    thresholds = (x0 + y0 - 0.5) / (SIDE - 1)
    assert thresholds.mean() == pytest.approx(alpha / (alpha + beta), abs=0.03)
    assert (thresholds[::2] != thresholds[1::2]).float().mean() > 0.8
    assert torch.equal(x0[::2] > 0, x0[1::2] > 0)
    assert (x0 > 0).float().mean() == pytest.approx(0.5, abs=0.07)


def test_random_boxes_need_no_maps():
    network, batch = build("inps", boxes="random"), batch_of(0, 0, 1, 1)
    network.attention = None
    assert not torch.equal(mixed_by(network, batch).images, batch.images)


@pytest.mark.parametrize("method", MIXING)
@pytest.mark.parametrize(("probability", "count"), [(0, 8), (0.3, 2), (0.5, 6), (1, 8)])
def test_an_image_is_mixed_with_the_given_probability_in_a_batch_of_any_size(method, probability, count):
    network = build(method, probability=probability)
    share = np.mean([len(network.draw_partners(count)) for _ in range(1000)]) / count
    assert share == pytest.approx(probability, abs=0.05 if 0 < probability < 1 else 0)


def test_an_odd_batch_is_refused():
    with pytest.raises(WeaklocError, match=r"train\.batch must be even, not 3"):
        build("inps").loss(batch_of(0, 0, 1))


def test_mixup_blends_whole_images():
    batch = batch_of(0, 1)
    mixed = mixed_by(build("mixup"), batch)
    (kept,) = set(mixed.kept.tolist())
    assert 0 < kept < 1
    torch.testing.assert_close(mixed.images, kept * batch.images + (1 - kept) * batch.images.flip(0))


def test_cutmix_weighs_labels_by_the_pixels_that_it_really_copied():
    network, batch = build("cutmix"), batch_of(0, 1)
    for _ in range(20):
        mixed = mixed_by(network, batch)
        own = mixed.images == batch.images
        assert torch.equal(own, ~rectangles.filled(mixed.boxes, SIDE).expand_as(own))
        assert torch.equal(mixed.images[~own], batch.images.flip(0)[~own])
        assert torch.equal(mixed.kept, own.float().mean((1, 2, 3)))


def test_cutout_zeroes_a_box_of_half_the_side_and_keeps_the_label():
    network, batch, erased = build("cutout"), batch_of(0, 1), []
    for _ in range(40):
        images, targets = network.augmented(batch)
        assert torch.equal(images[images != 0], batch.images[images != 0])
        assert torch.equal(targets, batch.present.float())
        erased.append(int((images[0, 0] == 0).sum()))
    assert 64 <= min(erased) < max(erased) == 256


def test_the_loss_weighs_both_labels_on_both_heads():
    network = with_boxes(build("inps", probability=1, partners="any"), [0, 0, 16, 16], [0, 0, 32, 16]).eval()
    batch, kept = batch_of(0, 3), torch.tensor([0.75, 0.5])
    expected = 0
    for heads in ("high", "mid"):
        logits = network.predict(network.augmented(batch)[0], MapOptions(heads=heads)).logits
        own, other = (cross_entropy(logits, y, reduction="none") for y in (batch.labels, batch.labels.flip(0)))
        expected += (kept * own + (1 - kept) * other).mean()
    torch.testing.assert_close(network.loss(batch)["loss"], expected)


@pytest.mark.parametrize(("mid_norm", "logit"), [(False, 5), (True, 1)])
def test_the_mid_level_head_classifies_each_channels_peak(mid_norm, logit):
    head = MidHead(2, 1, mid_norm)
    weights = {"conv.weight": torch.eye(2).view(2, 2, 1, 1), "conv.bias": torch.ones(2)}
    head.load_state_dict(weights | {"linear.weight": torch.tensor([[1.0, 0]])})
    features = head.features(torch.tensor([[[[4.0, -9]], [[0, 2]]]]))
    assert features.flatten().tolist() == [5, 0, 1, 3]
    assert head.classify(features).item() == pytest.approx(logit, abs=1e-4)


def test_the_mid_level_head_sends_no_gradient_to_the_trunk():
    network = build("inps")
    network.loss(batch_of(0, 0, 1, 1))["mid_loss"].backward()
    reached = {name for name, parameter in network.named_parameters() if parameter.grad is not None}
    assert reached == {"mid.conv.weight", "mid.conv.bias", "mid.linear.weight"}


@pytest.mark.parametrize("multi_label", [False, True])
def test_without_mixing_the_trunk_learns_as_cams_does(multi_label):
    plain, unmixed = build("cam", multi_label), build("inps", multi_label, probability=0)
    unmixed.load_state_dict(plain.state_dict(), strict=False)
    for network in (plain, unmixed):
        network.loss(batch_of(0, 0, 1, 1))["loss"].backward()
    for name, parameter in plain.named_parameters():
        torch.testing.assert_close(unmixed.get_parameter(name).grad, parameter.grad)


@pytest.mark.parametrize("method", MIXING)
def test_every_parameter_gets_a_gradient_under_autocast(method):
    network = build(method, probability=1, mid_head=True)
    with torch.autocast("cpu", torch.bfloat16):
        loss = network.loss(batch_of(0, 0, 1, 1))["loss"]
    loss.backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize("method", MIXING)
def test_a_step_reads_nothing_back_from_the_device(method):
    """The meta device holds no values, so reading one fails."""
    network = build(method, probability=1, mid_head=True).to("meta")
    batch = batch_of(0, 0)
    batch = replace(batch, images=batch.images.to("meta"), present=batch.present.to("meta"))
    assert [tensor.shape for tensor in network.augmented(batch)] == [batch.images.shape, batch.present.shape]


def test_heads_and_the_centre_crop_are_test_time_choices():
    network, images, classes = build("inps").eval(), batch_of(0, 1).images, torch.tensor([[2], [0]])
    high, mid, both = (network.predict(images, MapOptions(heads=heads)) for heads in ("high", "mid", "both"))
    torch.testing.assert_close(both.logits, high.logits + mid.logits)
    cropped = network.predict(images, MapOptions(crop=0.75))
    assert torch.equal(cropped.logits, network.predict(images[..., 4:28, 4:28], MapOptions()).logits)
    assert torch.equal(cropped.maps(classes), high.maps(classes))
    assert torch.equal(both.maps(classes), high.maps(classes))
    with pytest.raises(WeaklocError, match=r"options\.mid_head"):
        build("mixup").predict(images, MapOptions(heads="both"))


@pytest.mark.parametrize("method", MIXING)
@pytest.mark.parametrize("multi_label", [False, True])
def test_both_heads_learn(method, multi_label):
    network, batch = build(method, multi_label, trained=False, mid_head=True), batch_of(0, 0, 1, 1, 2, 2)
    batch.images.add_(3 * batch.present[:, :3, None, None])  # a class is a colour
    optimizer = torch.optim.Adam(network.parameters(), 0.005)
    for _ in range(25):
        network.loss(batch)["loss"].backward()
        optimizer.step()
        optimizer.zero_grad()
    for heads in ("high", "mid"):
        assert torch.equal(network.predict(batch.images, MapOptions(heads=heads)).logits.argmax(1), batch.labels)


def test_the_tables_rows_share_a_run_and_its_mixed_images_are_drawn(project):
    project.change("recipes/tiny.yaml", {"inps": {"extends": "cam", "method": "inps"}})
    rows = [{"recipe": "inps"}, {"recipe": "inps", "variant": "both", "set": {"maps": {"heads": "both"}}}]
    rows += [{"recipe": "inps", "set": {"method": method}} for method in ("mixup", "cutout")]
    figure = {"kind": "mixed", "rows": ["inps/", "mixup", "cutout"], "reads_checkpoints": True}
    project.change("tables/tiny.yaml", {"leaderboard": {"rows": rows, "figures": {"mixed": figure}}})
    assert project.build("demo").count("train") == 3
    (job,) = Plan().planners["demo"].figures("leaderboard")
    photo, classmate, stranger, swapped, blended, erased = mixed_figure.draw(
        job.rows, mixed_figure.Options(images=1)
    ).axes
    assert photo.get_xlabel() == classmate.get_xlabel() != stranger.get_xlabel()
    assert swapped.get_xlabel() == erased.get_xlabel() == "Label unchanged"
    assert blended.get_xlabel().endswith(" other")
    (box,) = erased.patches
    x, y = np.add(box.get_xy(), 0.5).astype(int)
    inside = erased.images[0].get_array()[y : y + round(box.get_height()), x : x + round(box.get_width())]
    assert len(np.unique(inside.reshape(-1, 3), axis=0)) == 1


def test_the_shipped_tables_share_their_runs_and_plan_the_borrowed_recipe(shipped):
    config = Plan().config
    for method in MIXING:
        on_leaderboard = config.recipe(method, "small")
        for name in ("inps_224", "inps_448"):
            assert config.recipe(name, "small", {"method": method}) == on_leaderboard
    recipe = config.recipe("inps_448", "paper", {"dataset": "cars"})
    assert (recipe.size, recipe.maps["size"] * recipe.maps["crop"], recipe.train.augment.resize) == (448, 448, 512)
    assert (recipe.train.epochs, recipe.train.lr, recipe.train.lr_factors) == (200, 0.001, {"head": 10, "mid": 10})
