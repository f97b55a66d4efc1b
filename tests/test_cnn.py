"""Trunks of several timm families, at each stride."""

import pytest
import timm
import torch

from weakloc.errors import WeaklocError
from weakloc.models.cnn import Trunk

FINER = [(stride, enlarge) for stride in (16, 8) for enlarge in ("unstride", "dilate", "cut")]
# Each downsamples in its own way: a strided or even kernel, a pool, blurring, or "same" padding.
LIGHT = ["test_resnet", "test_convnext", "test_efficientnet", "test_nfnet", "test_byobnet"]
HEAVY = ["vgg11", "resnetblur18", "ese_vovnet19b_slim_dw", "tf_mobilenetv3_small_075", "inception_v3"]


def seeded(build, *arguments, **options):
    torch.manual_seed(0)
    return build(*arguments, **options).eval()


@pytest.mark.parametrize(("stride", "enlarge"), [(32, "unstride"), *FINER])
@pytest.mark.parametrize("name", LIGHT)
def test_a_trunk_has_the_wanted_stride_and_only_parameters_that_train(name, stride, enlarge):
    trunk = Trunk(name, None, 64, stride, enlarge)
    stage, features = trunk.levels(torch.randn(2, 3, 96, 96))  # another size than it was built for
    assert features.shape == (2, trunk.channels, 96 // stride, 96 // stride)
    assert stage.shape[1] == trunk.mid_channels()
    assert trunk.training
    features.sum().backward()
    assert [name for name, parameter in trunk.named_parameters() if parameter.grad is None] == []


@pytest.mark.parametrize(("stride", "enlarge"), [(32, "unstride"), (16, "cut"), (8, "unstride"), (8, "dilate")])
@pytest.mark.parametrize("name", HEAVY)
def test_224_pixels_give_7_14_or_28_cells(name, stride, enlarge):
    with torch.device("meta"):
        trunk = Trunk(name, None, 224, stride, enlarge)
        assert trunk(torch.zeros(2, 3, 224, 224)).shape[2:] == (224 // stride, 224 // stride)


@pytest.mark.parametrize("stride", [16, 8])
@pytest.mark.parametrize("name", ["resnet18", "starnet_s050"])  # timm dilates only the first
def test_dilating_computes_the_stock_features_and_those_between_them(name, stride):
    images, step = torch.randn(1, 3, 64, 64), 32 // stride
    stock = seeded(timm.create_model, name).forward_features(images)
    dilated = seeded(Trunk, name, None, 64, stride, "dilate")(images)
    assert (dilated[..., ::step, ::step] - stock).abs().max() < 1e-4 * stock.std((2, 3)).max()


def test_a_resnets_mid_level_is_layer3():
    trunk, images = Trunk("test_resnet", None, 64).eval(), torch.randn(1, 3, 64, 64)
    layer3, layer4 = trunk.net.forward_intermediates(images, indices=[3, 4], intermediates_only=True)
    torch.testing.assert_close(trunk.levels(images), (layer3, layer4), atol=0, rtol=0)
    assert not trunk.net.layer3._forward_hooks


def test_a_network_that_needs_its_strides_gets_a_larger_input():
    with torch.device("meta"):
        trunk = Trunk("hrnet_w18_small", None, 224, 16)
        assert trunk(torch.zeros(2, 3, 224, 224)).shape[2:] == (14, 14)
        with pytest.raises(WeaklocError, match="mid_head: false"):
            trunk.mid_channels()


def test_features_that_are_too_fine_are_pooled():
    with torch.device("meta"):
        assert Trunk("convmixer_1024_20_ks9_p14", None, 224)(torch.zeros(2, 3, 224, 224)).shape[2:] == (7, 7)


@pytest.mark.parametrize(("name", "size"), [("test_vit", 160), ("test_vit", 64), ("inception_v3", 16)])
def test_a_transformer_or_too_small_an_image_is_refused(name, size):
    with pytest.raises(WeaklocError, match=f"{name} .* a CNN"), torch.device("meta"):
        Trunk(name, None, size)
