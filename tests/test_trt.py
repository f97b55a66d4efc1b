"""TRT's equations, on hand-computed values and against a literal transcription."""

import pytest
import torch
from torch.testing import assert_close

from tests.transformers import CLASSES, batch, network, unfused
from weakloc.errors import WeaklocError
from weakloc.methods.trt import MapOptions, Options, re_attend, select
from weakloc.methods.ts_cam import despiked

ALL = torch.arange(CLASSES).expand(4, -1)
MASS = torch.tensor([[0.4, 0.2, 0.15, 0.15, 0.1]])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"u": 0.65}, [1, 1, 0, 0, 0]),
        ({"u": 0.8}, [1, 1, 1, 0, 0]),
        ({"u": 0.55}, [1, 0, 0, 0, 0]),  # the token that crosses u is left out
        ({"u": 0.3}, [1, 0, 0, 0, 0]),  # but never the strongest
        ({"selection": "top_k", "k": 4}, [1, 1, 1, 1, 0]),
        ({"selection": "top_k", "k": 65}, [1, 1, 1, 1, 1]),
        ({"selection": "fixed", "tau": 0.6}, [1, 1, 1, 1, 0]),
        ({"selection": "fixed", "tau": 9}, [1, 0, 0, 0, 0]),
    ],
)
def test_selection_by_hand(options, expected):
    assert select(MASS, Options(**options)).int().tolist() == [expected]
    shuffle = [2, 4, 0, 3, 1]
    assert select(MASS[:, shuffle], Options(**options)).int().tolist() == [[expected[at] for at in shuffle]]


def test_u_is_a_share_of_attention_and_not_of_tokens():
    mass = torch.tensor([[0.125] * 8, [0.5, 0.125] + [0.0625] * 6])
    assert select(mass, Options(u=0.65)).sum(1).tolist() == [5, 2]
    assert select(mass, Options(u=0.625)).sum(1).tolist() == [4, 1]  # reaching u is crossing it


def test_re_attention_by_hand():
    found = re_attend(MASS, select(MASS, Options(u=0.65)), torch.tensor([[0.25, 0.75, 0, 0, 0]]))
    assert_close(found, torch.tensor([[0.15, 0.45, 0.15, 0.15, 0.1]]))


def test_re_attention_keeps_the_total_the_unselected_and_a_proportional_importance():
    mass, scores = torch.randn(2, 50, 30, generator=torch.Generator().manual_seed(0)).softmax(2)
    selected = select(mass, Options())
    importance, proportional = (values * selected / (values * selected).sum(1, True) for values in (scores, mass))
    found = re_attend(mass, selected, importance)
    assert_close(found.sum(1), torch.ones(50))
    assert torch.equal(found[~selected], mass[~selected])
    assert_close(re_attend(mass, selected, proportional), mass)


def test_masked_tokens_have_no_influence():
    built = network("trt")
    tokens = torch.randn(2, 17, 64, requires_grad=True)
    selected = torch.rand(2, 16) < 0.4
    logits, importance = built._classify(tokens, selected)
    logits.square().sum().backward()
    assert torch.equal(tokens.grad[:, 1:].abs().sum(2) > 0, selected)
    assert torch.equal(importance > 0, selected)
    other = tokens.detach().clone()
    other[:, 1:][~selected] = 100 * torch.randn(int((~selected).sum()), 64)
    assert_close(built._classify(other, selected), (logits, importance))


def test_huge_scores_give_finite_importance():
    built = network("trt")
    built.scorer.score.weight.data *= 1e4
    with torch.autocast("cpu", torch.bfloat16):
        assert_close(built.scorer(torch.randn(2, 16, 64), torch.rand(2, 16) < 0.4).sum(1), torch.ones(2))


@pytest.mark.parametrize("cam_branch", ["block", "conv"])
def test_maps_logits_and_losses_match_a_literal_transcription(cam_branch):
    built, examples = network("trt", phase="joint", cam_branch=cam_branch), batch()
    backbone, scorer, images = built.backbone, built.scorer, examples.images
    z, matrices = unfused(backbone.blocks[:-1], backbone.embed(images))
    m = sum(matrix.mean(1)[:, 0, 1:] for matrix in matrices)
    m = m / m.sum(1, keepdim=True)
    b = ((m[:, None] * (m[:, None] >= m[:, :, None])).sum(2) < 0.6).float()
    allowed = (b[:, None] + torch.diag_embed(1 - b))[:, None]
    (h,), _ = unfused([scorer.block], z[-1][:, 1:], lambda _, a, p: a * allowed / (a * allowed).sum(3, True))
    weights = b * scorer.score(scorer.norm(h))[..., 0].exp()
    weights = weights / weights.sum(1, keepdim=True)
    pair = torch.stack([z[-1][:, 0], (weights[..., None] * z[-1][:, 1:]).sum(1)], 1)
    logits = built.head(backbone.net.norm(backbone.blocks[-1](pair))[:, 0])
    m_t = ((1 - b) * m + (b * m).sum(1, keepdim=True) * weights).view(4, 1, 4, 4)
    features = built.cam.refine(z[-2]) if cam_branch == "block" else z[-1]
    m_c = built.cam.head(features[:, 1:].mT.unflatten(2, (4, 4)))

    for options, expected in [
        ({}, m_t * m_c),
        ({"map": "attention"}, m_t),
        ({"map": "cam"}, m_c),
        ({"despike": True}, despiked(m_t) * m_c),
        ({"re_attention": False}, m.view(4, 1, 4, 4) * m_c),
    ]:
        prediction = built.predict(images, MapOptions(**options))
        assert_close(prediction.maps(ALL), expected, atol=1e-4, rtol=1e-4)
        assert_close(prediction.logits, logits)
    loss_t, loss_c = (torch.nn.functional.cross_entropy(x, examples.labels) for x in (logits, m_c.mean((2, 3))))
    assert_close(built(examples)["loss"], loss_t + loss_c)
    for phase, expected in [(1, loss_t), (2, loss_c)]:
        alone = network("trt", phase=phase, cam_branch=cam_branch)
        alone.load_state_dict(built.state_dict(), strict=False)
        assert_close(alone(examples)["loss"], expected)


def test_phase_two_builds_no_graph_through_the_frozen_blocks_and_drops_no_path_in_them():
    built, seen = network("trt", phase=2, drop_path=0.5).train(), []
    for block in (*built.backbone.blocks, built.scorer.block, built.cam.refine[0]):
        block.register_forward_hook(lambda module, _, output: seen.append((module.training, output.requires_grad)))
    built(batch())["loss"].backward()
    assert seen == [(False, False)] * (len(built.backbone.blocks) - 2) + [(True, True)]
    assert {name.split(".")[0] for name, weight in built.named_parameters() if weight.grad is not None} == {"cam"}


def test_phase_one_has_only_the_attention_map():
    built, images = network("trt"), batch().images
    assert_close(built.predict(images, MapOptions()).maps(ALL).sum((1, 2, 3)), torch.ones(4))
    with pytest.raises(WeaklocError, match="no CAM branch"):
        built.predict(images, MapOptions(map="cam"))
