"""Grad-CAM, gradient saliency, excitation backprop, and the CAM paper's networks."""

import pytest
import timm
import torch
from safetensors.torch import save_file
from torch import nn
from torchvision import models

from tests.networks import CLASSES, batch, network, predicted
from weakloc.errors import WeaklocError
from weakloc.localization import ten_crop
from weakloc.methods import c_mwp
from weakloc.methods.base import Method, Prediction, Setup
from weakloc.models import checkpoint
from weakloc.plan.schema import Recipe

IMAGES = batch().images[:2]


def test_on_a_pooled_head_grad_cam_is_the_rectified_cam_over_the_number_of_cells():
    (logits, plain), (same, maps) = (predicted(name, network(name, stride=16), IMAGES) for name in ("cam", "grad_cam"))
    torch.testing.assert_close(same, logits)
    torch.testing.assert_close(maps, plain.relu() / 16)
    assert (plain < 0).any()


@pytest.fixture(scope="module")
def alexnet():
    return network("c_mwp", "alexnet", dense=True).eval()


def test_through_dense_layers_grad_cam_is_its_definition(alexnet):
    features = alexnet.features(IMAGES)
    weights = torch.autograd.grad(alexnet.classify(features)[1, 2], features)[0].mean((2, 3), keepdim=True)
    with torch.no_grad():
        found = alexnet.weighted_maps(features, torch.tensor([[0, 1], [3, 2]]))
    torch.testing.assert_close(found[1, 1], (weights * features).sum(1)[1])


def test_saliency_is_the_largest_absolute_gradient_over_the_channels():
    made, images = network("backprop").eval(), IMAGES.clone().requires_grad_()
    logits = made.classify(made.features(images))
    one, every = (
        torch.autograd.grad(part.sum(), images, retain_graph=True)[0].abs().amax(1) for part in (logits[:, 2], logits)
    )
    torch.testing.assert_close(predicted("backprop", made, IMAGES, blur=0, cells=64)[1][:, 2], one)
    torch.testing.assert_close(
        predicted("backprop", made, IMAGES, blur=0, cells=64, all_classes=True)[1], every[:, None]
    )
    assert predicted("backprop", made, IMAGES, layer="layer2")[1].shape == (2, CLASSES, 8, 8)
    with pytest.raises(WeaklocError, match="unknown layer of the backbone 'layer5'"):
        predicted("backprop", made, IMAGES, layer="layer5")


@pytest.mark.parametrize("layer", ["features.11", "features.5", "features.1"])
def test_excitation_backprop_conserves_its_mass(alexnet, layer):
    source, embedding = alexnet.excitable(IMAGES, layer)
    row = alexnet.head.weight.detach()[[0, 3]]
    mass = c_mwp.carried(embedding, source, c_mwp.excited(embedding, row))
    assert (mass >= 0).all()
    assert mass.sum((1, 2, 3)).tolist() == pytest.approx([1, 1], abs=1e-3)
    contrast = c_mwp.carried(embedding, source, c_mwp.excited(embedding, row) - c_mwp.excited(embedding, -row))
    assert contrast.sum((1, 2, 3)).tolist() == pytest.approx([0, 0], abs=1e-3)


def test_excitation_backprop_conserves_its_mass_through_batch_norm_and_residuals_and_keeps_the_logits():
    made = network("c_mwp").eval()
    source, embedding = made.excitable(IMAGES, "layer3")
    mass = c_mwp.carried(embedding, source, c_mwp.excited(embedding, made.head.weight.detach()[[1, 2]]))
    assert mass.sum((1, 2, 3)).tolist() == pytest.approx([1, 1], abs=1e-3)
    logits, maps = predicted("c_mwp", made, IMAGES)
    torch.testing.assert_close(logits, made.classify(made.features(IMAGES)))
    assert maps.min() == 0 < maps.max()


def test_a_layer_hands_its_mass_to_its_inputs_by_their_positive_weights():
    layer, inputs = nn.Linear(3, 1), torch.tensor([[1.0, 2, 5]], requires_grad=True)
    layer.weight.data = torch.tensor([[2.0, 3, -1]])
    layer.register_forward_hook(c_mwp._by_excitation)
    output = layer(inputs)
    assert c_mwp.carried(output, inputs, 1 / output.detach())[0].tolist() == pytest.approx([0.25, 0.75, 0])


def test_torchvisions_weights_give_torchvisions_logits(tmp_path):
    """GoogLeNet's checkpoint has auxiliary heads, and expects its input rescaled."""
    theirs = models.GoogLeNet(CLASSES, transform_input=True, init_weights=False).eval()
    torch.save(theirs.state_dict(), tmp_path / "googlenet.pth")
    source = {"file": str(tmp_path / "googlenet.pth"), "num_classes": CLASSES}
    ours = timm.create_model("googlenet.tv_in1k", pretrained=True, pretrained_cfg_overlay=source)
    made = network("cam", "googlenet.tv_in1k", pretrained_head=True).eval()
    made.backbone.net.load_state_dict({k: v for k, v in ours.state_dict().items() if not k.startswith("fc.")})
    made.head = ours.fc
    pixels = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    usual = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    logits, maps = predicted("cam", made, made.normalize(pixels))
    torch.testing.assert_close(logits, theirs(usual.permute(0, 3, 1, 2)), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(maps.mean((2, 3)) + made.head.bias, logits)


@pytest.mark.parametrize(("backbone", "channels"), [("alexnet", 256), ("googlenet", 832), ("nin", 384)])
def test_the_papers_networks_are_cut_at_stride_16(backbone, channels):
    made = network("cam", backbone, 224, stride=16, enlarge="cut", neck=8, neck_layers=2)
    assert made.backbone(torch.zeros(1, 3, 224, 224)).shape == (1, channels, 14, 14)
    assert [layer.in_channels for layer in made.neck[::2]] == [channels, 8]


def test_a_kept_classifier_must_have_the_datasets_classes(tmp_path):
    save_file(timm.create_model("test_resnet").state_dict(), path := tmp_path / "weights.safetensors")
    recipe = Recipe(method="cam", dataset="cub", backbone="test_resnet", options={"pretrained_head": True})
    with pytest.raises(WeaklocError, match="classifies 1000 classes, but the dataset has 4"):
        checkpoint.build(recipe, CLASSES, path)


def test_max_pooling_classifies_by_each_units_peak():
    made = network("cam", pooling="max").eval()
    torch.testing.assert_close(
        predicted("cam", made, IMAGES)[0], made.features(IMAGES).amax((2, 3)) @ made.head.weight.T
    )


class Mirror(Method):
    """Its map is the image's first channel."""

    def predict(self, images, options):
        return Prediction(images[:, 0, 0, :2], lambda classes: images[:, :1])


def test_ten_views_put_absolute_maps_back_in_place_and_do_not_undo_their_overlap():
    images = -torch.rand(1, 3, 32, 32)
    prediction = ten_crop.predict(Mirror(Setup(2, 28)), images, 28, None)
    ratio = prediction.maps(torch.zeros(1, 1, dtype=torch.long))[0, 0] / -images[0, 0]
    assert [ratio[y, x].item() for y, x in ((0, 0), (0, 16), (3, 16), (16, 16))] == pytest.approx(
        [2, 4, 6, 10], abs=1e-2
    )
    assert prediction.logits.exp().sum().item() == pytest.approx(1)
