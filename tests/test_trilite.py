"""TriLite's heads and loss."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from tests.transformers import batch, network
from weakloc.errors import WeaklocError
from weakloc.plan.schema import MapSettings


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_loss_and_the_map_follow_the_equations(multi_label):
    built, examples = network("trilite", alpha=3), batch()
    built.multi_label = multi_label
    if multi_label:
        examples = replace(examples, present=torch.tensor([[1, 1, 0], [0, 0, 0], [0, 0, 1], [1, 0, 0]]).bool())
    token, patches, _ = built.backbone.features(examples.images)
    regions = built.regions(patches.mT.unflatten(2, (4, 4))).softmax(1)
    losses = []
    for at, present in enumerate(examples.present):
        pooled = [(share.flatten() @ patches[at]) / share.sum() for share in regions[at, :2]]
        logits = torch.stack([built.classifier(token[at]), *map(built.region_classifier, pooled)])
        chances = logits.sigmoid() if multi_label else logits.softmax(1)
        loss = -chances[:2, present].log().sum() - 3 * (1 - chances[2, present]).log().sum()
        losses.append(loss - multi_label * (1 - chances[:2, ~present]).log().sum())
    assert_close(built(examples)["loss"], torch.stack(losses).mean())
    prediction = built.predict(examples.images, MapSettings())
    assert_close(prediction.logits, built.classifier(token))
    assert_close(prediction.maps(torch.zeros(4, 2, dtype=torch.long)), regions[:, :1])


def test_the_foreground_learns_the_square_that_shows_the_class():
    built, examples = network("trilite", dropout=0, alpha=10).train(), batch(12)
    features = built.backbone.features(examples.images)
    built.backbone.features = lambda images: features
    optimizer = torch.optim.Adam([p for p in built.parameters() if p.requires_grad], 0.01)
    for _ in range(100):
        optimizer.zero_grad()
        (terms := built(examples))["loss"].backward()
        optimizer.step()
    maps = built.eval().predict(examples.images, MapSettings()).maps(examples.labels[:, None])
    inside = maps[..., 1:3, 1:3].sum() / maps.sum()
    assert terms["accuracy"] == 1
    assert inside > 0.5  # the square is a quarter of the image


def test_views_smaller_than_the_crop_are_refused():
    with pytest.raises(WeaklocError, match="view_resize must be at least the size, 64"):
        network("trilite", views=1, view_resize=48)
