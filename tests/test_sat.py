"""SAT's gate and losses."""

import pytest
import torch
from torch.testing import assert_close

from tests.transformers import batch, network, unfused
from weakloc.errors import WeaklocError
from weakloc.methods.sat import indecision
from weakloc.plan.schema import MapSettings


def test_the_gate_scales_the_columns_of_the_last_three_attention_matrices():
    built, examples, gates = network("sat", area=0.3), batch(), []
    backbone = built.backbone

    def gated(index, matrix, logits):
        if index < len(backbone.blocks) - 3:
            return matrix
        gates.append(logits.mean(1)[:, -1].sigmoid())
        return matrix * gates[-1][:, None, None]

    spatial = (built.spatial_token + built.spatial_pos_embed).expand(4, -1, -1)
    outputs, _ = unfused(backbone.blocks, torch.cat([backbone.embed(examples.images), spatial], 1), gated)
    logits = built.head(backbone.net.norm(outputs[-1])[:, 1:-1].mT.unflatten(2, (4, 4))).mean((2, 3))
    maps = (sum(gates) / 3)[:, 1:-1].view(4, 1, 4, 4)
    prediction = built.predict(examples.images, MapSettings())
    assert_close(prediction.logits, logits)
    assert_close(prediction.maps(examples.labels[:, None]), maps)

    loss = torch.nn.functional.cross_entropy(logits, examples.labels) + (maps.mean() - 0.3).abs() + indecision(maps)
    found = built(examples)["loss"]
    assert_close(found, loss)
    assert_close(*(torch.autograd.grad(value, built.spatial_token) for value in (found, loss)), atol=1e-4, rtol=1e-3)


def test_indecision_by_hand():
    point = torch.zeros(1, 1, 3, 3)
    point[..., 1, 1] = 1
    blurred = [0.8975**2] + [0.8975 * 0.0513] * 4 + [0.0513**2] * 4
    assert indecision(point).item() == pytest.approx(sum(g * (1 - g) for g in blurred) / 9)
    assert indecision(torch.ones(1, 1, 1, 1)).item() == pytest.approx(0.8975**2 * (1 - 0.8975**2))
    assert indecision(torch.zeros(1, 1, 3, 3)) == 0


def test_more_gated_blocks_than_blocks_are_refused():
    with pytest.raises(WeaklocError, match="test_vit has 6 blocks"):
        network("sat", gated_blocks=7)
