"""The frozen backbone, and the cache of its features."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from tests.transformers import batch, network, unfused
from weakloc.data.packed import Pack
from weakloc.data.resized import ResizedImages
from weakloc.methods.frozen import StoredFeatures
from weakloc.models import feature_cache
from weakloc.models.feature_cache import FeatureCache

ITEMS = np.array([9, 0, 4, 4, 7, 3])


class Squares:
    """Notes the items that it computes, and stops at `fails_at`."""

    def __init__(self, fails_at=None):
        self.computed, self.fails_at = [], fails_at

    def __call__(self, items):
        if self.fails_at in items.tolist():
            raise KeyboardInterrupt
        self.computed += items.tolist()
        return np.stack([items, items**2], 1).astype(np.float16)


@pytest.fixture
def _small_shards(monkeypatch):
    monkeypatch.setattr(feature_cache, "SHARD", 4)


@pytest.mark.usefixtures("_small_shards")
class TestCache:
    def test_each_item_is_computed_once(self, tmp_path):
        first, second = Squares(), Squares()
        for compute in (first, second):
            assert np.array_equal(FeatureCache(tmp_path, 10, compute, 3)[ITEMS], Squares()(ITEMS))
        assert first.computed[1:] == list(range(10))  # the first call finds an item's shape
        assert second.computed[1:] == []

    def test_an_interrupted_filling_carries_on_and_a_damaged_shard_is_made_again(self, tmp_path):
        with pytest.raises(KeyboardInterrupt):
            FeatureCache(tmp_path, 10, Squares(fails_at=9), 1)
        min(tmp_path.glob("*.features")).write_bytes(b"cut")
        assert np.array_equal(FeatureCache(tmp_path, 10, compute := Squares(), 1)[ITEMS], Squares()(ITEMS))
        assert compute.computed[1:] == [0, 1, 2, 3, 8, 9]

    @pytest.mark.parametrize(("most", "held", "again"), [(39, 32, [9]), (15, 0, ITEMS.tolist())])
    def test_items_beyond_the_bound_are_computed_at_each_use(self, tmp_path, monkeypatch, most, held, again):
        monkeypatch.setattr(feature_cache, "MOST_BYTES", most)
        cache = FeatureCache(tmp_path, 10, compute := Squares(), 3)
        compute.computed.clear()
        assert np.array_equal(cache[ITEMS], Squares()(ITEMS))
        assert compute.computed == again
        assert sum(path.stat().st_size for path in tmp_path.glob("*.features")) == held

    def test_several_fillers_share_the_work(self, tmp_path):
        computes = [Squares() for _ in range(3)]
        with ThreadPoolExecutor() as pool:
            caches = list(pool.map(lambda compute: FeatureCache(tmp_path, 40, compute, 2), computes))
        assert sorted(item for compute in computes for item in compute.computed[1:]) == list(range(40))
        assert all(np.array_equal(cache[ITEMS], Squares()(ITEMS)) for cache in caches)


def test_features_are_the_last_blocks_tokens_and_the_last_two_blocks_attention():
    backbone, images = network("trilite").train().backbone, batch().images
    assert not backbone.training
    assert not any(parameter.requires_grad for parameter in backbone.parameters())
    outputs, matrices = unfused(backbone.blocks, backbone.embed(images))
    attention = (matrices[-1] + matrices[-2]).mean(1)[:, 0, 1:]
    expected = outputs[-1][:, 0], outputs[-1][:, 1:], attention / attention.mean(1, keepdim=True)
    assert_close(tuple(backbone.features(images)), expected)


def test_stored_features_follow_the_view_and_the_weights(project):
    (packing,) = (job for job in project.pending("demo_leaderboard") if job.step == "pack")
    for job in project.pending("demo_leaderboard"):
        job.run()
        if job == packing:
            break
    built, images = network("trilite"), ResizedImages(Pack(packing.output.parent), np.array([5, 2, 7]), 48)
    windows = np.broadcast_to(np.arange(32), (3, 2, 2, 32)).copy()
    windows[1, 1] = np.arange(8, 40), np.arange(47, 15, -1)
    pixels = torch.from_numpy(images[np.array([1])])[:, 8:40, 16:].flip(2)
    for _ in range(2):
        stored = StoredFeatures(built.backbone, built.normalize, images, windows).of(torch.tensor([1]), 1)
        assert_close(stored, built.backbone.features(built.normalize(pixels)), rtol=2e-3, atol=1e-3)
        built.backbone.net.pos_embed += torch.randn_like(built.backbone.net.pos_embed)
