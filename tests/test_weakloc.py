"""Our own recipe: its closed forms against direct ones, and what it learns from features with a known answer."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, interpolate, one_hot
from torch.testing import assert_close

from tests.networks import whole_batch
from weakloc.errors import WeaklocError
from weakloc.methods import affinity
from weakloc.methods.base import Setup
from weakloc.methods.discriminants import Spread, Sums, contrasts, gaussian_logits, regression
from weakloc.methods.frozen import Features
from weakloc.methods.weakloc import MapOptions, Network, Options, against_peaks, balanced_sample
from weakloc.models import checkpoint

GRID, WIDTH = 8, 64


def summed(features, groups, count):
    spread, sums = Spread(features.shape[1]), Sums(count, features.shape[1])
    for some, their in zip(features.split(7), groups.split(7), strict=True):
        spread.add(some)
        sums.add(some, one_hot(their, count))
    return spread, sums


@pytest.fixture
def points():
    """Three groups in four dimensions, of which a fourth group is empty."""
    groups = torch.arange(60) % 3
    return torch.randn(60, 4, generator=torch.Generator().manual_seed(0)) + 2 * one_hot(groups, 4) + 1, groups


def test_regression_is_least_squares(points):
    features, groups = points
    weight, bias = regression(*summed(features, groups, 3), 0)
    direct = torch.linalg.lstsq(torch.cat([features, torch.ones(60, 1)], 1), one_hot(groups).float()).solution
    assert_close(torch.cat([weight.T, bias[None]]).float(), direct, atol=1e-4, rtol=0)


def test_the_discriminants_match_their_definitions(points):
    features, groups = points
    means = torch.stack([features[groups == group].mean(0) for group in range(3)])
    within = (features - means[groups]).T.cov(correction=0) + 0.5 * features.var(0, correction=0).mean() * torch.eye(4)
    spread, sums = summed(features, groups, 4)

    weight, bias = gaussian_logits(spread, sums, 0.5)
    densities = torch.distributions.MultivariateNormal(means, within).log_prob(features[:, None])
    expected = torch.cat([densities.softmax(1), torch.zeros(60, 1)], 1)
    assert_close((features.double() @ weight.T + bias).softmax(1).float(), expected)

    nearby = Sums(3, 4)
    nearby.add(features[:1], torch.tensor([[1, 0, 0]]))
    weight, bias = (value.float() for value in contrasts(spread, sums, nearby, 0.5, 0.25))
    for at, reference in enumerate([0.75 * means[0] + 0.25 * features[0], means[0]]):
        direction = within.inverse() @ (gap := means[1 + at] - reference)
        assert_close(features @ weight[at] + bias[at], (features - reference) @ direction / (gap @ direction))
    assert not weight[2].any()
    assert bias[2] == 0


def test_smoothing_and_enlarging_against_loops():
    torch.manual_seed(0)
    patches, values, colours = torch.randn(1, 6, 5) + 1, torch.rand(1, 6, 2), torch.rand(1, 3, 4, 6) / 3
    cosines = cosine_similarity(patches[0, :, None], patches[0, None], 2)
    assert_close(affinity.smoothed(values, patches)[0], (cosines / 0.1).softmax(1) @ values[0])
    found = affinity.enlarged(values, patches, colours, (2, 3), 2)[0]
    spread = interpolate(cosines.view(1, 6, 2, 3), (4, 6), mode="bilinear")[0]
    of_patches = colours[0].view(3, 2, 2, 3, 2).mean((2, 4)).flatten(1)
    for y, x in np.ndindex(4, 6):
        distances = (of_patches - colours[0, :, y, x, None]).square().sum(0)
        assert_close(found[:, y, x], (spread[:, y, x] / 0.15 - distances / 0.02).softmax(0) @ values[0])


def test_closing_bridges_a_thin_gap_and_keeps_a_wide_one():
    row = torch.tensor([0.0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0])
    assert affinity.closed(row[None, None, None]).flatten().tolist() == [0, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0]


def test_closing_does_not_join_an_object_to_the_edge():
    maps = torch.full((1, 1, 4, 5), -2.0)
    maps[..., 1:3, 1:] = 3
    assert_close(affinity.closed(maps), maps)


def test_each_class_is_cut_half_way_to_its_own_peak():
    strong, weak, lifted, absent = [8, 3, -5, -5, 0], [0, 0, 0.1, 0.06, -1], [6, 6, 6, 6, 7], [0] * 5
    scores = torch.tensor([strong, weak, lifted, absent]).T[None]
    assert against_peaks(scores).argmax(2).tolist() == [[1, 0, 2, 2, 3]]
    assert_close(against_peaks(scores).sum(2), torch.ones(1, 5))


def test_a_sample_keeps_the_rare_classes_and_the_images_without_labels():
    labels = [[0]] * 50 + [[0, 1], [2], []] + [[0]] * 50
    pack = SimpleNamespace(classes="abc", labels=lambda row: np.array(labels[row - 100], int))
    sample = balanced_sample(pack, np.arange(100, 203), 6).tolist()
    assert sample == sorted(set(sample))
    assert len(sample) == 6
    assert {150, 151, 152} <= set(sample)


def scenes(labels, seed):
    """Features, labels and true masks. The objects share most of their look, each class has scenery of its own, and the
    class token attends to a random half of an object."""
    looks, rng = torch.randn(7, WIDTH, generator=torch.Generator().manual_seed(0)), torch.Generator().manual_seed(seed)
    truth = torch.zeros(len(labels), GRID, GRID, dtype=torch.long)
    patches = looks[0].repeat(len(labels), GRID, GRID, 1)
    for at, own in enumerate(labels):
        for half, label in enumerate(own):
            top, left = 4 * half + int(torch.randint(2, (), generator=rng)), int(torch.randint(5, (), generator=rng))
            patches[at, 4 * half : 4 * half + 4] += looks[1 + label]
            truth[at, top : top + 3, left : left + 3] = 1 + label
            patches[at, top : top + 3, left : left + 3] = looks[3] + 0.6 * looks[4 + label]
    patches = (patches + 0.4 * torch.randn(patches.shape, generator=rng)).flatten(1, 2)
    attention = 0.1 + ((truth > 0) & (torch.rand(truth.shape, generator=rng) < 0.5)).flatten(1).float()
    attention /= attention.mean(1, keepdim=True)
    present = one_hot(truth, 3).flatten(1, 2).any(1)[:, 1:]
    return Features((attention[..., None] * patches).mean(1), patches, attention), present, truth


def trained(labels, steps=10):
    torch.manual_seed(0)
    features, present, _ = scenes(labels, 1)
    built = Network(Options(), Setup(2, 16 * GRID, "test_vit", multi_label=any(len(own) != 1 for own in labels)))
    built.backbone.net.norm, built.backbone.features = torch.nn.Identity(), lambda images: features
    with torch.no_grad():
        built.fit_closed_forms(lambda name: iter([(features, present)]))
    optimizer = torch.optim.Adam([parameter for parameter in built.parameters() if parameter.requires_grad], 0.002)
    built.losses = []
    for _ in range(steps):
        terms = built(whole_batch(torch.empty(0), present.byte().argmax(1), present))
        optimizer.zero_grad()
        terms["loss"].backward()
        optimizer.step()
        built.losses.append(terms["patch_loss"].item())
    return built.eval()


def predicted(built, labels, **options):
    features, present, truth = scenes(labels, 2)
    built.backbone.features = lambda images: features
    with torch.no_grad():
        images = torch.zeros(len(labels), 3, 16 * GRID, 16 * GRID)
        return built.predict(images, MapOptions(**{"cells": 1} | options)), present, truth


SINGLE, WITH_EMPTY, SEVERAL = [[0], [1]] * 6, [[0], [1], []] * 4, [[0], [1], [0, 1], [1, 0], []] * 3


@pytest.mark.parametrize("labels", [SINGLE, WITH_EMPTY, SEVERAL, [[0]] * 6], ids=["one", "or none", "several", "same"])
def test_a_dozen_images_teach_whole_objects_without_their_scenery(labels):
    built = trained(labels)
    prediction, present, truth = predicted(built, labels)
    assert built.losses[-1] < built.losses[0]
    assert bool(built.exclusive) == (labels is not SEVERAL)
    logits = prediction.logits
    assert torch.equal(logits > 0 if built.multi_label else logits == logits.amax(1, keepdim=True), present)
    for given in (None, present):
        segments = prediction.segments(given)
        assert_close(segments.sum(1), torch.ones(truth.shape))
        assert torch.equal(segments.argmax(1), truth)


def test_a_class_map_leaves_out_the_other_class():
    prediction, _, truth = predicted(trained(SEVERAL), [[0, 1], [1, 0]])
    maps = prediction.maps(torch.tensor([[1, 0], [1, 0]]))
    for at, label in enumerate([2, 1]):
        assert maps[:, at][truth == label].min() > 0.5 > maps[:, at][truth == 3 - label].max()


def test_given_labels_overrule_the_classifier():
    prediction, *_ = predicted(trained(SINGLE), [[0], [0]], cells=2)
    segments = prediction.segments(torch.tensor([[False, True], [False, False]]))
    assert segments.shape == (2, 3, 2 * GRID, 2 * GRID)
    assert [mask.unique().tolist() for mask in segments.argmax(1)] == [[0, 2], [0]]


def test_the_background_factor_and_the_sharpness():
    built = trained(SINGLE, steps=0)
    plain = predicted(built, SINGLE, background=1)[0].segments(None)
    expected = (plain * torch.tensor([0.5, 1, 1])[:, None, None]) ** 3
    found = predicted(built, SINGLE, background=0.5, sharpness=3)[0].segments(None)
    assert_close(found, expected / expected.sum(1, keepdim=True))


def test_images_without_any_label_are_refused():
    with pytest.raises(WeaklocError, match="no training image has a label"):
        trained([[], []])


def test_both_methods_run_through_the_plan_with_and_without_stored_features(project):
    train = {"epochs": 2, "batch": 8, "optimizer": "adamw", "lr": 0.002, "augment": {"resize": 64, "flip": False}}
    common = {"dataset": "cub", "backbone": "test_vit", "weights": "random", "size": 64, "train": train}
    project.write("recipes/frozen.yaml", {name: common | {"method": name} for name in ("weakloc", "trilite")})
    rows = [
        {"recipe": "weakloc"},
        {"recipe": "weakloc", "variant": "sampled", "set": {"options": {"sample": 12}, "maps": {"size": 96}}},
        {"recipe": "trilite", "set": {"options": {"views": 2, "view_resize": 80}}},
    ]
    project.change("tables/tiny.yaml", {"leaderboard": {"rows": rows}})
    project.build("demo_leaderboard")
    assert [row["n"] for row in project.table() if row["metric"] == "max_box_acc"] == ["12"] * 3
    stored = sorted(path.stat().st_size for path in project.root.glob("cache/features/*/*.features"))
    assert stored == [images * (1 + 16) * (WIDTH + 1) * 2 for images in (12, 24, 48)]
    for path in project.root.glob("results/demo/runs/weakloc/*/model.safetensors"):
        loaded, _ = checkpoint.load(path)
        assert loaded.correction[-1].weight.any()
