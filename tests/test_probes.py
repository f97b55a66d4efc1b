"""Linear probes on frozen features, and the data that the CAM and GAIN papers' further experiments read."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from tests.methods import tiny_shipped
from tests.project import make
from weakloc.data import images
from weakloc.data.packed import Pack
from weakloc.data.readers import boats, captions
from weakloc.errors import Unavailable, WeaklocError
from weakloc.localization.maps import Maps
from weakloc.models import linear
from weakloc.plan.targets import Plan
from weakloc.report.figures import objects


def test_the_svm_is_liblinears_on_scaled_features_and_skips_unsure_labels():
    rng = np.random.default_rng(0)
    features = rng.normal(5, 3, (40, 3))
    signs = np.sign(features[:, :2] - 5 + rng.normal(0, 2, (40, 2))) * (rng.random((40, 2)) < 0.8)
    examples = linear.Examples(
        torch.tensor(features).float(), torch.zeros(40, 1).long(), torch.tensor(signs).to(torch.int8)
    )
    centred = features - features.mean(0)
    scaled = np.c_[centred / np.sqrt((centred**2).sum(1).mean()), np.ones(40)]
    for found, y in zip(linear.fitted(examples, 2, False, 1)(examples).T, signs.T, strict=True):
        best = minimize(
            lambda w, y=y: w @ w / 2 + 2 * (np.maximum(0, 1 - y * (scaled @ w))[y != 0] ** 2).sum(), np.zeros(4)
        )
        np.testing.assert_allclose(found, scaled @ best.x, atol=5e-3)


@pytest.fixture
def project(tmp_path):
    made = tiny_shipped(tmp_path)
    tiny = {"backbone": "test_resnet", "weights": "random", "size": 64, "options": {"stride": 16}}
    made.change("recipes/cam.yaml", {"probe": {"when": {"demo": tiny}}})
    return made


def pack_of(name):
    planner = Plan().planners["demo"]
    return Pack(make(planner, planner.pack(name)).parent)


def test_a_probe_learns_its_maps_add_up_to_its_scores_and_features_are_computed_once(project):
    planner, run = project.run("probe")
    maps = Maps.load(make(planner, planner.maps(run, run.images, {})))
    differences = [maps.at(at)[1].sum((1, 2)) - maps.logits[at] for at in range(24)]
    np.testing.assert_allclose(differences, [differences[0]] * 24, atol=1e-3)  # the bias
    assert np.mean(maps.logits.argmax(1) == np.arange(24) // 8) > 0.6
    make(planner, project.run("probe", options={"costs": [3]})[1])
    assert len(list(Path("cache/features").iterdir())) == 1


def test_crops_are_of_the_true_box_or_of_the_predicted_classs_box(project):
    whole, true, found = map(pack_of, ("cub", "cub_box_crops", "cub_cam_crops"))
    for pack in (true, found):
        assert [pack.ids[row] for row in pack.split("test")] == [whole.ids[row] for row in whole.split("test")]
    x0, y0, x1, y1 = map(int, whole.objects(0)[0].corners)
    expected = np.asarray(images.decode(whole.content(0)))[y0:y1, x0:x1]
    assert np.abs(np.asarray(images.decode(true.content(0))).astype(int) - expected).mean() < 2
    project.change("recipes/cam.yaml", {"probe": {"options": {"costs": [3]}}})
    assert [job.step for job in project.pending("demo_data_cub_cam_crops")] == [
        "train",
        "extract_maps",
        "extract_maps",
        "pack",
    ]
    assert not project.pending("demo_data_cub_box_crops")


def test_the_pattern_table_and_its_figures_build_and_questions_decide_answers(project):
    project.build("demo_cam_patterns")
    pack, row = pack_of("vqa"), Plan().planners["demo"].rows("cam_patterns")[-1]
    maps = Maps.load(row.maps[0])
    is_mark = np.array([pack.classes[maps.best(at)[0]] in ("dark", "light") for at in range(len(maps.rows))])
    assert is_mark.tolist() == ["mark" in pack.notes["texts"][row] for row in maps.rows]
    assert (
        sum(path.stat().st_size for path in pack.folder.glob("*.bin"))
        == sum(len(pack.content(at)) for at in range(len(pack))) / 2
    )
    assert len(list(Path("results/demo/figures").glob("cam_figure_*.pdf"))) == 4


def test_an_object_is_informative_where_the_map_covers_it(project):
    pack = pack_of("sun_objects")
    scores = np.zeros((1, 9, 9), np.float32)
    scores[0, :2] = 1
    maps = Maps(pack.split("test")[:1], np.array([0, 1]), np.array([0]), np.array([0]), scores, np.ones((1, 2)), {})
    frequent, informative = objects.counted(pack, maps, [0])
    assert (frequent["sky"], frequent["ground"], informative["sky"], informative["ground"]) == (1, 1, 1, 0)


def test_a_caption_with_some_of_a_phrases_words_is_neither_for_nor_against(tmp_path):
    said = ["A view, out of a WINDOW.", "A window.", "A cat out of a bag.", "Stout of a window"]
    document = {
        "images": [{"id": at, "file_name": f"{at}.jpg"} for at in range(4)],
        "annotations": [{"image_id": at, "caption": text} for at, text in enumerate(said)],
    }
    for split in ("train", "val"):
        (tmp_path / f"captions_{split}2017.json").write_text(json.dumps(document), "utf-8-sig")
    records = captions.read({"coco": tmp_path}, captions.Options(phrases=["out of a window"])).records[:4]
    assert [(one.labels, one.unsure) for one in records] == [((0,), ()), ((), (0,)), ((), ()), ((), (0,))]
    assert records[0].image == tmp_path / "train2017/0.jpg"
    with pytest.raises(WeaklocError, match="no caption holds 'a dog'"):
        captions.read({"coco": tmp_path}, captions.Options(phrases=["a dog"]))


def test_pattern_data_that_is_not_there_is_left_out_with_advice(shipped):
    with pytest.raises(Unavailable, match="there is no patterns/vqa"):
        Plan().outputs("paper_cam_patterns")


def test_a_rectangle_of_context_keeps_clear_of_the_boat_and_of_void():
    mask = np.zeros((200, 400), np.uint8)
    mask[80:120, 100:140], mask[:10, 380:], mask[150:, 200:] = 4, 255, 7
    assert boats.clear_rectangle(mask, 4, 100) == (156, 0, 368, 200)
    assert boats.clear_rectangle(mask, 4, 201) is None


def test_the_boat_sets_have_both_answers_and_take_a_users_photos(project):
    project.change("datasets/voc.yaml", {"voc12": {"when": {"demo": {"generate": {"train": 6, "val": 36}}}}})
    pack = pack_of("boats")
    kinds = {(split, pack.ids[row][:-4], *pack.labels(row)) for split in pack.splits for row in pack.split(split)}
    assert kinds == {
        ("biased", "boat_on_dry", 3),
        ("biased", "context_alone"),
        ("controls", "boat_in_context", 3),
        ("controls", "other_on_dry"),
    }
    for name in ("yes", "no"):
        Path(name).mkdir()
        Path(name, "Photo 1.JPG").write_bytes(pack.content(0))
    project.change(
        "datasets/gain.yaml", {"boats": {"parts": {"with_it": {"path": "yes"}, "without_it": {"path": "no"}}}}
    )
    pack = pack_of("boats")
    assert [(pack.ids[row], *pack.labels(row)) for row in pack.split("biased")] == [
        ("with_it/Photo 1.JPG", 3),
        ("without_it/Photo 1.JPG",),
    ]


def test_the_cameras_background_gives_the_class_away_until_it_is_shifted(project):
    pack = pack_of("camera")
    guessed = {}
    for split in pack.splits:
        corners = np.array([images.squash(pack.content(row), 16)[0, 0] for row in pack.split(split)], int)
        guessed[split] = np.mean((corners[:, 0] > corners[:, 1]) == pack.sole_labels(pack.split(split)))
    assert guessed["train"] == guessed["test_1"] == 1
    assert 0.3 < guessed["test_2"] < 0.7
    assert pack.sole_labels(pack.split("train"))[pack.has_boxes(pack.split("train"))].tolist() == [0, 1] * 20
