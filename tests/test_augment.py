"""The batched augmentations against Pillow, timm and torchvision, which do them one image at a time."""

import dataclasses

import numpy as np
import pytest
import torch
from PIL import Image
from timm.data import auto_augment
from torchvision.transforms import RandomResizedCrop

from tests.project import make
from weakloc.data import augment, rand_augment
from weakloc.data.loading import TrainingBatches
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError
from weakloc.plan.augment_schema import Augmentation, RandAugment
from weakloc.plan.schema import Training
from weakloc.plan.targets import Plan

STRONG = {"resize": 40, "least_area": 0.5, "rand_augment": {"probability": 1}, "erase": 0.5}


def photos(count=2, side=48):
    coarse = np.random.default_rng(0).integers(20, 220, (count, 8, 8, 3), np.uint8)
    return np.stack([Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC) for image in coarse])


@pytest.fixture
def batches(project):
    planner = Plan().planners["demo"]
    make(planner, planner.pack("cub"))
    images = ResizedImages(*open_images(planner.images("cub", "train")), 40)

    def made(**settings):
        training = Training.parse({"epochs": 1, "batch": 8, "lr": 1, "augment": settings})

        def order(rng, epoch):
            return rng.permutation(len(images))

        def normalize(pixels):
            return pixels.permute(0, 3, 1, 2).float()

        return TrainingBatches(images, 32, training, 0, order, normalize, torch.device("cpu"))

    return made


@pytest.mark.parametrize("name", rand_augment.OPERATIONS)
def test_each_operation_matches_timm_at_each_images_own_level(name, monkeypatch):
    theirs = next(known for known in auto_augment._RAND_INCREASING_TRANSFORMS if known.startswith(name))
    pixels, levels = photos(), np.array([[0.9], [-0.45]], np.float32)
    chosen = np.full((2, 1), list(rand_augment.OPERATIONS).index(name))
    ours = rand_augment.apply(torch.from_numpy(pixels), chosen, levels).numpy()
    settings = {"img_mean": rand_augment.FILL, "interpolation": Image.Resampling.BICUBIC}
    for image, found, (level,) in zip(pixels, ours, levels.tolist(), strict=True):
        monkeypatch.setattr(auto_augment, "_randomly_negate", lambda value, level=level: value * np.sign(level))
        expected = auto_augment.AugmentOp(theirs, 1, 10 * abs(level), settings)(Image.fromarray(image))
        error = np.abs(found - np.asarray(expected, int))
        if name.startswith(("Rotate", "Shear", "Translate")):  # we blend the uncovered edge; Pillow does not
            assert error.mean() < 1.5
        else:
            assert error.max() <= 2
        assert (found != image).any()


def test_layers_apply_in_turn_and_skipped_ones_change_nothing():
    pixels, invert, skipped = torch.from_numpy(photos(3)), 2, rand_augment.SKIPPED
    chosen = np.array([[invert, invert], [skipped, invert], [skipped, skipped]])
    found = rand_augment.apply(pixels, chosen, np.ones((3, 2), np.float32))
    assert torch.equal(found, torch.stack([pixels[0], 255 - pixels[1], pixels[2]]))


def test_operations_and_levels_are_drawn_as_configured():
    chosen, levels = rand_augment.draw(np.random.default_rng(0), 5000, RandAugment())
    assert np.bincount(chosen.ravel() + 1) / chosen.size == pytest.approx([0.5] + [1 / 30] * 15, abs=0.01)
    assert (abs(levels).mean(), abs(levels).std(), abs(levels).max()) == pytest.approx((0.9, 0.05, 1), abs=0.003)
    assert (levels > 0).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("shape", [(400, 400), (375, 500), (500, 330), (100, 900)])
def test_resized_crops_are_distributed_like_torchvisions(shape):
    settings = Augmentation(least_area=0.8, flip=False)
    windows = augment.draw_resized_windows(np.random.default_rng(0), np.tile(shape, (600, 1)), 2, settings)
    extents = 2 * (windows[..., 1] - windows[..., 0]) / 256
    ours = np.hstack([(windows[..., 0] + 0.5) / 256 - extents / 4, extents])
    torch.manual_seed(0)
    drawn = [RandomResizedCrop.get_params(torch.empty(1, *shape), [0.8, 1], [3 / 4, 4 / 3]) for _ in range(600)]
    theirs = np.array(drawn) / np.tile(shape, 2)
    assert ours.mean(0) == pytest.approx(theirs.mean(0), abs=0.01)
    assert ours.std(0) == pytest.approx(theirs.std(0), abs=0.01)


def test_a_resized_crop_matches_pillows():
    pixels = photos(1)
    top, left, height, width = 4.5, 10, 30, 24
    steps = (np.arange(32) + 0.5) / 32
    windows = torch.tensor(np.array([[top + height * steps, left + width * steps]]) - 0.5).float()
    box = left, top, left + width, top + height
    expected = np.asarray(Image.fromarray(pixels[0]).resize((32, 32), Image.Resampling.BICUBIC, box), int)
    assert np.abs(augment.resized_crop(torch.from_numpy(pixels), windows)[0].numpy() - expected).mean() < 1


def test_erasing_fills_one_rectangle_in_the_stated_share_of_images():
    erased = augment.draw_erased(np.random.default_rng(0), 2000, 64, 0.25)
    areas = erased.sum(2).prod(1) / 64**2
    assert (areas > 0).mean() == pytest.approx(0.25, abs=0.03)
    assert (areas[areas > 0].min(), areas.max()) == pytest.approx((0.02, 1 / 3), abs=0.015)
    assert np.diff(erased, prepend=False, append=False).sum(2).max() == 2
    one = torch.tensor([[[True, False, False], [False, True, True]]])
    filled = augment.erase(torch.zeros(1, 3, 3, 3), one, torch.ones(3, 3, 3))
    assert filled[0].tolist() == [[[0, 1, 1], [0, 0, 0], [0, 0, 0]]] * 3


def test_strong_batches_depend_on_seed_and_step_and_not_on_ranks_or_resuming(batches):
    whole = batches(**STRONG)
    expected = list(whole.starting_at(0))[2].images
    shares = [next(dataclasses.replace(whole, rank=rank, world=2).starting_at(2)).images for rank in range(2)]
    assert torch.equal(torch.cat(shares), expected)
    assert not torch.equal(next(dataclasses.replace(whole, seed=1).starting_at(2)).images, expected)
    for key in ("least_area", "rand_augment", "erase"):
        weaker = batches(**{name: value for name, value in STRONG.items() if name != key})
        assert not torch.equal(next(weaker.starting_at(2)).images, expected)


def test_windows_follow_a_resized_crop_and_are_refused_after_a_warp(batches):
    resized = batches(resize=40, least_area=0.3)
    batch = next(resized.starting_at(0))
    source = torch.from_numpy(resized.images[batch.positions.numpy()])
    nearest = resized.normalize(augment.crop(source, batch.windows))
    assert (nearest - batch.images).abs().mean() < (nearest.flip(3) - batch.images).abs().mean() / 4
    with pytest.raises(WeaklocError, match="rand_augment"):
        augment.crop(source, next(batches(**STRONG).starting_at(0)).windows)
