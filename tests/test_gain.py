"""GAIN's losses, against the per-image, per-class loop that the paper describes."""

import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate

from tests.networks import batch, gradients, network
from weakloc.data.packed import open_images
from weakloc.errors import WeaklocError
from weakloc.methods import gain_ext

FIRST = "backbone.net.conv1.0.weight"


def settled(method="gain", **options):
    """With stored batch-norm statistics, so that images do not depend on each other."""
    return network(method, stride=8, **options).eval()


def mining_by_the_paper(made, data):
    total = 0
    for image, present in zip(data.images, data.present, strict=True):
        features = made.features(image[None])
        for label in present.nonzero()[:, 0]:
            weights = torch.autograd.grad(made.classify(features)[0, label], features, retain_graph=True)[0]
            attention = (weights.mean((2, 3), keepdim=True) * features).sum(1, keepdim=True).relu()
            attention = interpolate(attention, 64, mode="bilinear")
            attention = (attention - attention.min()) / (attention.max() - attention.min() + 1e-6 / 64)
            erased = image * (1 - torch.sigmoid(10 * (attention - 0.5)))
            total += made.classify(made.features(erased))[0, label].sigmoid() / present.sum()
    return total / len(data.images)


@pytest.mark.parametrize("pooling", ["average", "max"])
def test_the_batched_mining_loss_and_its_gradient_are_the_papers(pooling):
    made, data = settled(pooling=pooling), batch()
    terms, expected = made.loss(data), mining_by_the_paper(made, data)
    assert terms["mining"].item() == pytest.approx(expected.item(), rel=1e-4)
    ours, theirs = (
        torch.cat([part.flatten() for part in gradients(made, one).values()]) for one in (terms["mining"], expected)
    )
    assert (ours - theirs).norm() < 0.02 * theirs.norm()  # rounding tips a few ReLUs over
    assert 0 < terms["erased"] < 1


def test_with_a_frozen_second_pass_the_mining_loss_reaches_the_trunk_through_the_mask_alone():
    made = settled(frozen=True)
    found = gradients(made, made.loss(batch())["mining"])
    assert found[FIRST].abs().sum() > 0
    assert found["head.weight"] is None
    assert all(parameter.requires_grad for parameter in made.parameters())

    attention = made.attention
    made.attention = lambda *arguments: attention(*arguments).detach()
    assert not made.loss(batch())["mining"].requires_grad


def test_the_second_order_gives_the_head_a_gradient_through_the_mask():
    made = settled(frozen=True, second_order=True)
    assert gradients(made, made.loss(batch())["mining"])["head.weight"].abs().sum() > 0


def test_weight_0_is_the_baseline_down_to_its_batch_norm_statistics():
    ours, baseline = network("gain", alpha=0), network("grad_cam")
    found = [gradients(made, made.loss(batch())["loss"]) for made in (ours, baseline)]
    torch.testing.assert_close(*found)
    torch.testing.assert_close(ours.state_dict(), baseline.state_dict())
    assert ours.training


def test_empty_maps_and_images_without_a_class_stay_finite():
    made = network("gain")
    torch.nn.init.zeros_(made.head.weight)
    terms = made.loss(batch())
    assert terms["empty_maps"] == 1
    assert all(one.isfinite().all() for one in gradients(made, terms["loss"]).values())
    assert made.loss(batch([[0] * 4] * 2))["loss"].item() == pytest.approx(np.log(2))


def test_the_extra_loss_skips_void_pixels():
    attention, targets = torch.tensor([[[1, 0.5, 0.2, 0.9]]]), torch.tensor([[[1, 1, 0, 255]]])
    assert gain_ext.extra_loss(attention, targets, False).item() == pytest.approx((0 + 0.25 + 0.04) / 3)
    assert gain_ext.extra_loss(attention, targets, True).item() == pytest.approx(0.2 / 3)


def test_annotated_images_are_nested_subsets_of_the_training_images(project):
    pack, rows = open_images(project.run()[1].images)
    few, more = (gain_ext.annotated_rows(pack, rows, gain_ext.Options(annotated=count)) for count in (4, 9))
    assert {*few} < {*more} < {*rows}
    assert (len(few), len(more)) == (4, 9)
    with pytest.raises(WeaklocError, match="2 training images need masks, but only 0"):
        gain_ext.annotated_rows(pack, rows, gain_ext.Options(annotated=2, among="test"))


@pytest.mark.parametrize("annotation", ["masks", "boxes"])
def test_extra_supervision_moves_the_attention_onto_the_annotation(project, annotation):
    pack, rows = open_images(project.run()[1].images)
    made = network("gain_ext", stride=8, annotation=annotation, annotated=2, per_step=2, alpha=0)
    made.prepare(pack, rows, {})
    optimizer, losses = torch.optim.Adam(made.parameters(), 0.003), []
    for _ in range(25):
        optimizer.zero_grad()
        (terms := made.loss(batch([[1, 0, 0, 0]])))["loss"].backward()
        optimizer.step()
        losses.append(terms["extra"].item())
    assert np.mean(losses[-3:]) < 0.6 * np.mean(losses[:3])
