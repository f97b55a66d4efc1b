"""Inference in bf16 gives the fp32 results to within its rounding, and leaves gradients and hooks as they were."""

from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close

from tests.networks import batch, network, predicted
from weakloc.models.quick import quickened
from weakloc.training.device import Hardware

BF16 = Hardware(torch.device("cpu"), bf16=True)
CASES = [
    ("cam", "test_resnet", {"neck": 8}),
    ("cam", "test_efficientnet", {}),
    ("cam", "test_resnet", {"stride": 16, "enlarge": "cut"}),
    ("grad_cam", "test_resnet", {}),
    ("inps", "test_resnet", {}),
    ("pal", "resnet18", {"delta": 1}),
    ("sec", "test_resnet", {}),
    *((method, "test_vit", {}) for method in ("attention", "ts_cam", "sat", "trilite", "weakloc")),
    ("trt", "test_vit", {"phase": 2, "selection": "top_k"}),
]


def with_statistics(made):
    """Batch norms that are far from doing nothing, so that a wrong folding shows."""
    for norm in made.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            for tensor, low, high in ((norm.running_mean, -0.3, 0.3), (norm.running_var, 0.5, 2), (norm.bias, 0, 0.3)):
                tensor.data.uniform_(low, high)
    return made


@pytest.mark.parametrize(("method", "backbone", "options"), CASES)
def test_logits_and_maps_are_fp32_and_near_the_exact_ones(method, backbone, options):
    exact, images = with_statistics(network(method, backbone, **options)), batch().images
    found = predicted(method, quickened(deepcopy(exact), BF16), images)
    for one, expected in zip(found, predicted(method, exact, images), strict=True):
        assert_close(one, expected, rtol=0, atol=0.04 * expected.abs().max().item())
        assert not torch.equal(one, expected)  # so the quick path ran
        assert not torch.equal(one, one.bfloat16().float())


@pytest.mark.parametrize("method", ["backprop", "c_mwp", "grad_cam"])
def test_maps_from_gradients_stay_exact(method):
    dense = {"backbone": "alexnet", "dense": True} if method == "grad_cam" else {}
    exact, images = BF16.place(with_statistics(network(method, **dense))), batch().images
    found = predicted(method, quickened(deepcopy(exact), BF16), images)[1]
    assert torch.equal(found, predicted(method, exact, images)[1])


def test_a_hook_still_sees_its_layer():
    made, images, seen = quickened(network("cam"), BF16), batch().images, []
    with made.backbone.net.conv1.register_forward_hook(lambda module, inputs, output: seen.append(output.clone())):
        predicted("cam", made, images)
    assert_close(seen, [made.backbone.net.conv1(images)])


def test_a_norm_without_stored_statistics_is_left_as_it_is():
    exact, images = network("cam", neck=8), batch().images
    exact.neck.insert(1, torch.nn.BatchNorm2d(8, track_running_stats=False))
    expected = predicted("cam", exact, images)[1]
    assert_close(
        predicted("cam", quickened(exact, BF16), images)[1], expected, rtol=0, atol=0.1 * expected.abs().max().item()
    )


def test_without_bf16_nothing_is_rounded():
    exact, images = with_statistics(network("cam")), batch().images
    found = predicted("cam", quickened(deepcopy(exact), Hardware(torch.device("cpu"), bf16=False)), images)
    assert_close(found, predicted("cam", exact, images))
