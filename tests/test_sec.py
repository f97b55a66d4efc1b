"""SEC's cues, losses, CRF and network."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from tests.methods import TINY_CAM, TINY_CUES, TINY_GRADIENTS
from tests.networks import batch
from tests.project import make
from weakloc import storage
from weakloc.data.packed import INDEX, open_images
from weakloc.errors import WeaklocError
from weakloc.methods import sec
from weakloc.metrics.scores import Scores
from weakloc.models.deeplab import LargeFov
from weakloc.plan.schema import Cues
from weakloc.plan.table_schema import Scoring
from weakloc.plan.targets import Plan
from weakloc.segmentation import cues
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.segmentation.grid_crf import grid_crf

SOURCES = {"foreground": {"recipe": "a"}, "background": {"recipe": "b"}}


def test_rank_pooling_gives_the_maximum_and_the_mean_at_its_extremes():
    ranked = torch.tensor([0.9, 0.5, 0.1])
    assert [sec.rank_pooled(ranked, decay).item() for decay in (0.0, 1.0, 0.5)] == pytest.approx(
        [0.9, 0.5, 1.175 / 1.75]
    )


def test_the_losses_on_a_case_computed_by_hand():
    chances = torch.tensor([[[[0.5, 0.1]], [[0.25, 0.8]], [[0.25, 0.1]]]])  # the background and two classes, two cells
    assert sec.seed_loss(chances, torch.tensor([[[0, 1]]], dtype=torch.uint8)).item() == pytest.approx(
        -math.log(0.4) / 2
    )
    assert sec.seed_loss(chances, torch.tensor([[[255, 1]]], dtype=torch.uint8)).item() == pytest.approx(-math.log(0.8))
    expand = sec.expand_loss(chances, torch.tensor([[True, False]]), 0.0, 1.0)
    assert expand.item() == pytest.approx(-math.log(0.8 * (1 - 0.25) * 0.3))
    assert sec.constrain_loss(chances, chances).item() == pytest.approx(0, abs=1e-6)
    assert sec.constrain_loss(chances[..., :1], torch.full((1, 3, 1, 1), 1 / 3)).item() == pytest.approx(
        math.log(32 / 27) / 3
    )


@pytest.mark.parametrize("present", [[True, True], [False, False]])
def test_the_losses_stay_finite_with_no_cue_no_absent_class_no_present_one_and_logits_of_100(present):
    logits = (100 * torch.randn(1, 3, 5, 5).sign()).requires_grad_()
    chances = sec.floored(logits.softmax(1))
    seed = sec.seed_loss(chances, torch.full((1, 5, 5), 255, dtype=torch.uint8))
    refined = grid_crf(255 * torch.rand(1, 3, 5, 5), logits, sec.training_crf(5))
    total = (
        seed + sec.expand_loss(chances, torch.tensor([present]), 0.996, 0.999) + sec.constrain_loss(chances, refined)
    )
    assert seed == 0
    assert total.isfinite()
    assert torch.autograd.grad(total, logits)[0].isfinite().all()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_training_crf_agrees_with_a_brute_force_one(device):
    rng, options = np.random.default_rng(0), CrfOptions(appearance_scale=3, smoothness_scale=0.8, iterations=4)
    pixels, logits = rng.integers(100, 140, (2, 3, 4, 6)), rng.normal(0, 2, (2, 3, 4, 6))
    found = grid_crf(torch.tensor(pixels, device=device), torch.tensor(logits, device=device), options).cpu()
    places = np.indices((4, 6)).reshape(2, -1).T
    for colours, unary, result in zip(pixels.reshape(2, 3, -1), logits.reshape(2, 3, -1), found, strict=True):
        far, unlike = (((points[:, None] - points) ** 2).sum(2) for points in (places, colours.T))
        kernels = np.exp(-far / 18 - unlike / 338), np.exp(-far / 1.28)
        appearance, smoothness = (one / np.sqrt(np.outer(one.sum(1), one.sum(1))) for one in kernels)
        scores = unary
        for _ in range(5):
            chances = np.exp(scores) / np.exp(scores).sum(0)
            scores = unary + 10 * chances @ appearance + 3 * chances @ smoothness
        np.testing.assert_allclose(result.flatten(1), chances, atol=2e-3)


def test_foreground_beats_background_and_the_smaller_class_wins():
    wide, narrow = np.zeros((2, 8, 8), np.float32)
    wide[:, :4], wide[:, 4], narrow[:2, :2] = 1, 0.19, 5
    saliency = np.tile(np.float32([0, 0, 1, 1, 1, 1, 0, 0]), (8, 1))
    found = cues.merged({0: wide, 2: narrow, 3: -wide}, saliency, Cues(**SOURCES, cells=8, below=0.06))
    assert found[0].tolist() == [3, 3, 1, 1, 255, 255, 0, 0]
    assert found[7].tolist() == [1, 1, 1, 1, 255, 255, 0, 0]


def test_at_most_the_least_salient_tenth_is_background():
    saliency = np.arange(41 * 41, dtype=np.float32).reshape(41, 41)
    found = cues.merged({}, saliency, Cues(**SOURCES))
    assert 160 <= (found == 0).sum() <= 168
    assert not (found[5:] == 0).any()
    assert not (cues.merged({}, 0 * saliency, Cues(**SOURCES)) == 0).any()


def test_cues_are_cut_and_mirrored_as_their_images_are():
    targets = torch.arange(32).view(2, 4, 4)
    window = torch.stack([torch.arange(8, 16), torch.arange(7, -1, -1)])  # the lower left quarter, mirrored
    data = replace(batch([[1]], 8), positions=torch.tensor([1]), windows=window[None], side=16)
    assert data.aligned(targets).tolist() == [[[25, 25, 24, 24]] * 2 + [[29, 29, 28, 28]] * 2]


def test_deeplab_gives_41_cells_for_321_pixels_and_takes_every_fourth_dense_unit(monkeypatch):
    import timm

    vgg = timm.create_model("vgg11")
    monkeypatch.setattr("weakloc.models.deeplab.create", lambda *_: vgg)
    trunk = LargeFov("vgg11", "weights")
    assert trunk.fc6.weight[3, 5, 1, 2] == vgg.pre_logits.fc1.weight[12, 5, 3, 6]
    assert trunk.fc7.weight[1, 2] == vgg.pre_logits.fc2.weight[4, 8]
    assert trunk.to("meta")(torch.empty(1, 3, 321, 321, device="meta")).shape == (1, 1024, 41, 41)


@pytest.fixture
def segmenter(project):
    recipe = TINY_CAM | {"method": "sec", "cues": TINY_CUES}
    project.write("recipes/sec.yaml", {"tiny_cam": TINY_CAM, "tiny_gradients": TINY_GRADIENTS, "sec": recipe})
    return project


def test_cues_come_from_images_and_labels_alone(segmenter):
    planner, run = segmenter.run("sec")
    before, (pack, _) = cues.load(run.reads["cues"]), open_images(run.images)
    arrays, header = storage.load(pack.folder / INDEX, "pack")
    storage.save(
        pack.folder / INDEX,
        "pack",
        arrays | {"boxes": 0 * arrays["boxes"], "places": arrays["places"] * (1, 1, 1, 0)},
        header,
    )
    planner.jobs[run.reads["cues"]].run()
    np.testing.assert_array_equal(cues.load(run.reads["cues"]), before)
    assert before.shape == (24, 8, 8)


def test_a_folder_of_saliency_maps_gives_the_background_and_a_segmenter_learns_from_it(segmenter):
    planner, run = segmenter.run()
    pack, _ = open_images(run.images)
    for row, name in enumerate(pack.ids):
        (path := segmenter.root / "salient" / f"{name.rpartition('.')[0]}.PNG").parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(pack.mask(row) * 255).save(path, "PNG")
    changes = {
        "cues": {"background": None, "saliency_folder": "salient", "below": 0.06, "threshold": 1},
        "options": {"constrain": 0.1},
        "train": {"epochs": 25, "optimizer": "adam", "lr": 0.01},
    }
    recipe = planner.config.recipe("sec", "demo", changes)
    assert planner.supervision(recipe) == "labels + outside saliency maps"

    def scores(protocol, role):
        job = planner.scored(recipe, 0, planner.images("cub", role), Scoring(protocol=protocol)).score
        return Scores.load(make(planner, job)).estimates

    assert scores("cues", "test")["background_precision"].value > 99
    all_background = 100 * np.mean([np.mean(pack.mask(row) == 0) for row in pack.split("train")]) / 4
    assert scores("voc", "train")["miou_no_crf"].value > all_background + 5

    path.unlink()
    planner = Plan().planners["demo"]
    with pytest.raises(WeaklocError, match=f"no saliency map of {name}"):
        make(planner, planner.cues(recipe, 0, planner.images("cub", "test"))[1])


def test_maps_of_a_class_cannot_serve_as_saliency(segmenter):
    with pytest.raises(WeaklocError, match="cannot serve as saliency"):
        segmenter.run("sec", cues={"background": {"recipe": "tiny_cam"}})


def test_a_row_names_the_supervision_of_every_run_behind_it(shipped):
    rows = {row.variant: row.supervision for row in Plan().planners["paper"].rows("gain_1") if row.method != "sec"}
    assert rows[""] == "labels"
    assert rows["saliency"] == "labels + outside masks"
    assert rows["few masks"] == "labels + 200 masks + outside masks"
