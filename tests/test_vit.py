"""The transformer backbone, and what all the methods on it have in common."""

import pytest
import timm
import torch
from safetensors.torch import save_file
from torch.testing import assert_close

from tests.transformers import CLASSES, SIZE, batch, network, unfused
from weakloc.errors import WeaklocError
from weakloc.methods import ts_cam
from weakloc.models import checkpoint, vit
from weakloc.models.vit import Transformer, split_heads
from weakloc.plan.plugins import METHODS
from weakloc.plan.schema import MapSettings, Recipe

ALL = torch.arange(CLASSES).expand(4, -1)
TRAINED = [
    ("attention", {}),
    ("ts_cam", {}),
    ("trt", {}),
    ("trt", {"phase": 2}),
    ("trt", {"phase": "joint"}),
    ("sat", {}),
]


@pytest.fixture
def shrunk(monkeypatch):
    """Real architectures, with two narrow blocks."""
    create = timm.create_model
    sizes = {"depth": 2, "embed_dim": 24, "num_heads": 2}
    monkeypatch.setattr(timm, "create_model", lambda name, **options: create(name, **options | sizes))


def test_each_blocks_row_is_that_of_the_whole_matrix_and_tokens_are_unchanged():
    backbone, images = network("ts_cam").backbone, batch().images
    tokens = backbone.embed(images)
    outputs, matrices = unfused(backbone.blocks, tokens)
    for block, before, matrix in zip(backbone.blocks, [tokens, *outputs[:-1]], matrices, strict=True):
        assert block.attn.fused_attn
        assert_close(split_heads(block, before).logits_of(0).softmax(2), matrix[:, :, 0])
    last, total = backbone.attend(tokens)
    assert torch.equal(backbone.net.norm(last), backbone.net.forward_features(images))
    assert_close(total, sum(matrix.mean(1)[:, 0, 1:] for matrix in matrices))
    assert total.std() > 0.05
    assert not total.requires_grad


@pytest.mark.parametrize(
    ("name", "size", "prefix", "cells"),
    [
        ("deit_base_patch16_384", 384, 1, 24),
        ("deit_tiny_distilled_patch16_224", 64, 2, 4),
        ("deit3_small_patch16_224", 64, 1, 4),
        ("vit_base_patch32_clip_224", 64, 1, 2),
        ("vit_small_patch14_reg4_dinov2", 56, 5, 4),
    ],
)
def test_other_transformers_give_their_own_features_and_a_map_of_their_patches(shrunk, name, size, prefix, cells):
    backbone, images = Transformer(name, None, size).eval(), torch.randn(1, 3, size, size)
    tokens, total = backbone.attend(backbone.embed(images))
    assert_close(backbone.net.norm(tokens), backbone.net.forward_features(images))
    assert (backbone.prefix, backbone.on_grid(total, images).shape) == (prefix, (1, 1, cells, cells))
    backbone(images).square().sum().backward()
    assert all(parameter.grad is not None for parameter in backbone.parameters())


def test_patches_keep_their_place_at_another_size_and_shape():
    backbone, images = Transformer("test_vit", None, SIZE), torch.zeros(1, 3, 32, 80)
    blank = backbone.embed(images)
    images[..., 16:32, 48:64] = 1
    changed = backbone.on_grid((backbone.embed(images) - blank)[:, 1:].abs().sum(2), images)
    assert changed[0, 0].nonzero().tolist() == [[1, 3]]


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("resnet18", 64, "resnet18 is not a ViT"),
        ("test_vit2", 64, "no class token"),
        ("vit_base_patch16_18x2_224", 64, "plain pre-norm blocks"),
        ("test_vit", 72, "multiple of the backbone's 16-pixel patch"),
        ("deit_smal", 64, "deit_small_patch16_224"),
    ],
)
def test_an_unsuitable_backbone_or_size_is_refused_with_the_cause(shrunk, name, size, cause):
    with pytest.raises(WeaklocError, match=cause):
        Transformer(name, None, size)


def test_a_local_file_gives_the_backbone_its_copies_and_the_pretrained_head(tmp_path):
    source = timm.create_model("test_vit")
    save_file(source.state_dict(), path := tmp_path / "vit.safetensors")
    options = {"phase": 2, "pretrained_head": True}
    recipe = Recipe(method="trt", dataset="cub", backbone="test_vit", size=SIZE, options=options)
    built = checkpoint.build(recipe, 1000, path)
    for block in (built.backbone.blocks[-1], built.scorer.block, built.cam.refine[0]):
        assert_close(block.state_dict(), source.blocks[-1].state_dict())
    assert torch.equal(built.head.weight, source.head.weight)
    with pytest.raises(WeaklocError, match="classifies 1000 classes, but the dataset has 200"):
        checkpoint.build(recipe, 200, path)


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (2, 5)])
def test_the_semantic_head_equals_the_whole_convolution(shape):
    head, features = ts_cam.SemanticHead(6, 5, zero=False), torch.randn(2, 6, *shape)
    whole = head(features)
    assert_close(head.logits(features), whole.mean((2, 3)))
    assert_close(head.maps(features, torch.tensor([[4, 0], [1, 1]])), torch.stack([whole[0, [4, 0]], whole[1, [1, 1]]]))


def test_ts_cam_multiplies_the_class_map_by_the_attention_of_all_blocks():
    built, images = network("ts_cam"), batch().images
    outputs, matrices = unfused(built.backbone.blocks, built.backbone.embed(images))
    attention = sum(matrix.mean(1)[:, 0, 1:] for matrix in matrices).view(4, 1, 4, 4)
    classes = built.head(built.backbone.net.norm(outputs[-1])[:, 1:].mT.unflatten(2, (4, 4)))
    assert classes.min() < 0
    for options, expected in [
        ({}, attention * classes),
        ({"relu": True}, attention * classes.relu()),
        ({"despike": True}, ts_cam.despiked(attention) * classes),
        ({"map": "cam"}, classes),
        ({"map": "attention"}, attention),
    ]:
        prediction = built.predict(images, ts_cam.MapOptions(**options))
        assert_close(prediction.maps(ALL), expected, atol=1e-4, rtol=1e-4)
        assert_close(prediction.logits, classes.mean((2, 3)))


def test_despiking_caps_a_lone_cell_and_keeps_a_block():
    maps = torch.tensor([[[[5.0, 5, 1, 1], [5, 5, 1, 1], [1, 1, 1, 1], [1, 1, 1, 9]]]])
    assert ts_cam.despiked(maps).tolist() == [[[[5, 5, 1, 1], [5, 5, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]]]]


def test_plain_attention_classifies_by_the_class_token_and_has_one_map():
    built, images = network("attention"), batch().images
    outputs, matrices = unfused(built.backbone.blocks, built.backbone.embed(images))
    prediction = built.predict(images, MapSettings())
    assert_close(prediction.logits, built.head(built.backbone.net.norm(outputs[-1])[:, 0]))
    assert_close(prediction.maps(ALL), sum(matrix.mean(1)[:, 0, 1:] for matrix in matrices).view(4, 1, 4, 4))


@pytest.mark.parametrize(("method", "options"), TRAINED)
def test_training_learns_in_bf16_and_reaches_every_trainable_parameter(method, options):
    built, examples = network(method, drop_path=0, zero_head=True, **options).train(), batch(6)
    trainable = [parameter for parameter in built.parameters() if parameter.requires_grad]
    optimizer, losses = torch.optim.AdamW(trainable, 1e-3), []
    for _ in range(12):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            terms = built(examples)
        terms["loss"].backward()
        assert all(parameter.grad is not None for parameter in trainable)  # or DistributedDataParallel would hang
        optimizer.step()
        losses.append(terms["loss"].item())
    assert losses[-1] < 0.8 * losses[0]
    assert terms["accuracy"] == 1
    if options.get("phase") != 2:
        logits = built.eval().predict(examples.images, METHODS.options(method, "MapOptions", MapSettings)()).logits
        assert torch.equal(logits.argmax(1), examples.labels)


@pytest.mark.parametrize("most_logits", [1, 2 * 3 * 20**2, 2**23])
def test_attention_in_bf16_has_the_values_and_gradients_of_the_exact_one(monkeypatch, most_logits):
    """The keys share an offset, which would cost their logits most of bf16's digits."""
    monkeypatch.setattr(vit, "MOST_LOGITS", most_logits)
    monkeypatch.setattr(vit, "HAS_AMX", False)
    drawn = torch.randn(3, 5, 3, 20, 16, generator=torch.Generator().manual_seed(0))
    drawn[1] += 30
    rounded = drawn.bfloat16().requires_grad_()
    exact = rounded.detach().double().requires_grad_()
    found, expected = vit.Heads(*rounded).mixed(), torch.nn.functional.scaled_dot_product_attention(*exact)
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=0.03)
    if most_logits > 1:
        (found.square().sum() + expected.square().sum()).backward()
        torch.testing.assert_close(rounded.grad.double(), exact.grad, rtol=0, atol=0.03 * exact.grad.abs().max().item())
