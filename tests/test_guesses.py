"""The CAM paper's box rules, and the files for the servers."""

import tarfile

import cv2
import numpy as np
import pytest

from tests.project import TINY, make
from weakloc import storage
from weakloc.data.packed import INDEX, open_images
from weakloc.export.check import check
from weakloc.localization import box_rules
from weakloc.localization.guesses import guesses
from weakloc.localization.maps import Maps
from weakloc.metrics import ranking
from weakloc.metrics.scores import Scores
from weakloc.plan.table_schema import Scoring, Submission
from weakloc.plan.targets import Plan


def terraces(*levels):
    scores = np.zeros((100, 100), np.float32)
    for level, (x0, y0, x1, y1) in levels:
        scores[y0:y1, x0:x1] = level
    return scores


def test_the_papers_rule_cuts_at_a_share_of_the_maximum_and_counts_pixels():
    scores = terraces((0.25, (10, 10, 40, 40)), (1, (60, 60, 70, 70)), (0.9, (0, 90, 100, 92)), (-9, (0, 0, 5, 5)))
    assert box_rules.paper(scores, (100, 100), 0.2).tolist() == [10, 10, 40, 40]
    assert box_rules.paper(scores, (100, 100), 0.4).tolist() == [0, 90, 100, 92]
    for empty in (-np.abs(scores), np.full((7, 7), np.nan)):
        assert box_rules.paper(empty, (50, 30), 0.2).tolist() == [0, 0, 50, 30]


def test_the_released_rule_erodes_clips_and_drops_a_repeat():
    loose, tight = box_rules.released(terraces((0.2, (10, 10, 100, 90)), (1, (40, 40, 60, 60))), (100, 100))
    assert (loose.tolist(), tight.tolist()) == ([11, 11, 95, 89], [40, 40, 60, 60])
    loose, tight = box_rules.released(
        terraces((0.2, (8, 8, 52, 52)), (0.41, (10, 10, 50, 50)), (1, (20, 20, 30, 30))), (100, 100)
    )
    assert (loose.tolist(), tight.tolist()) == ([8, 8, 52, 52], [20, 20, 30, 30])


def test_the_heuristic_gives_up_the_fourth_and_fifth_class():
    scores = terraces((0.3, (0, 0, 50, 50)), (1, (10, 10, 20, 20)))
    maps = Maps(np.zeros(1), np.array([0, 6]), np.arange(6), np.zeros(6, int), scores[None], np.arange(6.0)[None], {})
    plain, mixed = (
        guesses(maps, 0, (100, 100), Scoring(protocol="cam_paper", tight_and_loose=one)) for one in (False, True)
    )
    assert [(label, box[2]) for label, box in plain] == [(5, 50), (4, 50), (3, 50), (2, 50), (1, 50)]
    assert [(label, box[2]) for label, box in mixed] == [(5, 50), (5, 20), (4, 50), (4, 20), (3, 50)]


@pytest.fixture
def planner(shipped):
    shipped.change(
        "datasets/voc.yaml", {"voc07": {"when": {"demo": {"generate": {"train": 16, "val": 6, "test": 12}}}}}
    )
    shipped.change("datasets/ilsvrc.yaml", {"ilsvrc": {"when": {"demo": {"generate": {"train": 4, "val": 3}}}}})
    shipped.write("recipes/tiny.yaml", {"tiny": TINY["recipes/tiny.yaml"]["cam"] | {"maps": {"size": 96}}})
    return Plan().planners["demo"]


def entered(planner, scoring, **wanted):
    """A row's scores, its file for the server, and the images."""
    wanted = Submission(**wanted)
    images = planner.images(wanted.dataset, "test")
    scored = planner.scored(planner.config.recipe("tiny", "demo", {"dataset": wanted.dataset}), 0, images, scoring)
    job = planner.submission(scored, scoring, wanted)
    return Scores.load(make(planner, scored.score)).estimates, make(planner, job), *open_images(images), job


@pytest.mark.parametrize("task", ["classification", "detection"])
def test_a_reopened_voc_archive_scores_what_the_table_says_and_ignores_the_labels(planner, task):
    scoring = Scoring(per_class=True, threshold=0.3, devkit=2007)
    scores, path, pack, rows, job = entered(
        planner, scoring, task=task, dataset="voc07", split="test", year=2007, server_split="test"
    )
    assert not check(path).problems
    positions, rankings = {pack.ids[row]: at for at, row in enumerate(rows)}, []
    with tarfile.open(path) as archive:
        for label, name in enumerate(pack.classes):
            member = f"results/VOC2007/Main/{'comp2_cls' if task == 'classification' else 'comp4_det'}_test_{name}.txt"
            lines = [line.split() for line in archive.extractfile(member).read().decode().splitlines()]
            images = np.array([positions[line[0]] for line in lines], int)
            numbers = np.array([line[1:] for line in lines], float).reshape(
                len(lines), 1 if task == "classification" else 5
            )
            if task == "classification":
                rankings.append(
                    ranking.ranked_images(
                        numbers[:, 0], pack.presence(rows)[images, label], pack.uncertainty(rows)[images, label]
                    )
                )
            else:
                difficult = [
                    np.array([box.difficult for box in pack.objects(row) if box.label == label], bool) for row in rows
                ]
                truth = [pack.boxes(row, label) for row in rows]
                rankings.append(
                    ranking.ranked_boxes(images, numbers[:, 0], numbers[:, 1:] - (1, 1, 0, 0), truth, difficult)
                )
    expected = 100 * ranking.mean_average_precision(rankings, 2007)(np.ones((1, len(rows)))).item()
    assert scores[job.submission.metric].value == pytest.approx(expected)

    before = path.read_bytes()
    arrays, header = storage.load(pack.folder / INDEX, "pack")
    storage.save(pack.folder / INDEX, "pack", arrays | {"labels": (arrays["labels"] + 1) % 6}, header)
    planner.jobs[job.source].run()
    job.run()
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "scoring", [Scoring(protocol="cam_paper", threshold=0.4, tight_and_loose=True), Scoring(protocol="cam_released")]
)
def test_the_ilsvrc_file_scores_what_the_table_says(planner, scoring):
    _, path, pack, rows, job = entered(
        planner, scoring, task="localization", dataset="ilsvrc", split="val", server_split="val"
    )
    maps = Maps.load(job.source)
    for at, row in enumerate(rows):  # an untrained network hits too few boxes to tell
        shifted = np.roll(pack.box_mask(row, pack.labels(row)[0]), 30 * (at % 3), 1).astype(np.float32)
        maps.maps[maps.slots[slice(*maps.starts[at : at + 2])]] = cv2.resize(shifted, maps.maps.shape[1:])
    maps.save(job.source)
    (scoring_job := next(one for one in planner.jobs.values() if one.step == "score_guesses")).run()
    job.run()
    scores = Scores.load(scoring_job.output).estimates
    lines = np.loadtxt(path, int).reshape(len(rows), 5, 5)
    right = np.array(
        [
            [
                number == 8 - label
                and ranking.ious(np.array([x0, y0, x1 + 1, y1 + 1]), pack.boxes(row, label)).max() >= 0.5
                for number, x0, y0, x1, y1 in line
            ]
            for line, row, label in zip(lines, rows, pack.sole_labels(rows), strict=True)
        ]
    )
    assert [scores[f"top{k}_loc"].value for k in (1, 5)] == pytest.approx(
        [100 * right[:, :k].any(1).mean() for k in (1, 5)]
    )
    assert 0 < right.any(1).mean() < 1


def test_a_test_set_cell_names_its_file_and_then_shows_the_servers_score(planner, shipped):
    shipped.change("tables/cam.yaml", {"cam_3": {"rows": [{"recipe": "tiny"}], "scoring": [{"protocol": "cam_paper"}]}})
    shipped.build("demo_cam_3")
    ours, hidden = shipped.table("cam_3")
    ending = hidden["archive"].rpartition("-")[2]
    assert (ours["split"], hidden["split"], hidden["value"]) == ("val", "test", "")
    assert len((shipped.root / hidden["archive"]).read_text().splitlines()) == 16
    assert ending in (shipped.root / "results/demo/tables/cam_3/table.md").read_text()

    shipped.change("config.yaml", {"server_scores": {ending: 37.5}})
    assert shipped.build("demo_cam_3") == ["table"]
    assert shipped.table("cam_3")[1]["value"] == "37.5"
    shipped.change("recipes/tiny.yaml", {"tiny": {"train": {"lr": 0.01}}})
    shipped.build("demo_cam_3")
    assert shipped.table("cam_3")[1]["value"] == ""


def test_a_stock_resnet_50_reproduces_the_reference_on_real_imagenet_photos(shipped, samples, monkeypatch):
    monkeypatch.setenv("WEAKLOC_DATASETS", str(samples))
    monkeypatch.delenv("OMP_NUM_THREADS")
    planner = Plan().planners["small"]
    recipe = planner.config.recipe("googlenet", "small", {"backbone": "resnet50.tv_in1k"})
    scored = planner.scored(recipe, 0, planner.images("ilsvrc", "test"), Scoring(threshold=0.2))
    found = Scores.load(make(planner, scored.score)).estimates
    assert [found[name].value for name in ("max_box_acc", "max_box_acc_v2", "top1_cls")] == pytest.approx(
        [64.6, 61.4, 80.2], abs=1
    )
