"""CAM and the centre baseline."""

import numpy as np
import pytest
import torch

from weakloc.methods import cam, centre
from weakloc.methods.base import Setup
from weakloc.plan.schema import MapSettings


def test_a_map_is_the_weighted_sum_of_features_with_no_relu():
    features = torch.tensor([[[[1.0, 2.0]], [[10.0, 0.0]]]])
    weight = torch.tensor([[1.0, 1.0], [2.0, -1.0], [0.0, 3.0]])
    assert cam.class_maps(features, weight, torch.tensor([[1, 0]])).tolist() == [[[[-8, 4]], [[11, 2]]]]


@pytest.mark.parametrize(("stride", "cells"), [(32, 7), (16, 14), (8, 28)])
def test_the_mean_of_a_map_is_its_logit(stride, cells):
    torch.manual_seed(0)
    network = cam.Network(cam.Options(stride=stride), Setup(4, 224, "test_resnet")).eval()
    torch.nn.init.normal_(network.head.weight)
    prediction = network.predict(torch.randn(2, 3, 224, 224), MapSettings())
    maps = prediction.maps(torch.arange(4).expand(2, -1))
    assert maps.shape == (2, 4, cells, cells)
    torch.testing.assert_close(maps.mean((2, 3)), prediction.logits)


def test_the_centre_baseline_is_a_gaussian_of_56_pixels():
    network = centre.Network(centre.Options(), Setup(4, 224))
    found = network.predict(torch.zeros(2, 3, 224, 224), MapSettings()).maps(torch.zeros(2, 1))[0, 0]
    y, x = np.mgrid[:224, :224] - 111.5
    np.testing.assert_allclose(found, np.exp(-(x**2 + y**2) / (2 * 56**2)), rtol=1e-5)
