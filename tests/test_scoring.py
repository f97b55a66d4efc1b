"""From a checkpoint to scores: nothing depends on batching, and no choice depends on the test images."""

from pathlib import Path

import numpy as np
import pytest

from tests.project import make
from weakloc import storage
from weakloc.data.packed import INDEX, open_images
from weakloc.localization import extract
from weakloc.localization.maps import Maps
from weakloc.metrics import summary
from weakloc.metrics.scores import Scores
from weakloc.plan.table_schema import Scoring


@pytest.fixture
def scored(project):
    planner, run = project.run()
    maps = planner.maps(run, planner.images("cub", "test"), {})
    make(planner, score := planner.score(run, maps, Scoring()))
    return run, maps, score


@pytest.mark.parametrize("batch", [1, 5])
def test_a_reloaded_checkpoint_gives_its_stored_maps_at_any_batch_size(scored, batch, monkeypatch):
    _, maps, _ = scored
    stored = Maps.load(maps.output)
    monkeypatch.setattr(extract, "CPU_BATCH", batch)
    maps.run()
    again = Maps.load(maps.output)
    assert again.rows.tolist() == stored.rows.tolist()
    np.testing.assert_allclose(again.logits, stored.logits, atol=1e-5)
    for position in range(12):
        for label in range(3):
            np.testing.assert_allclose(again.of(position, label), stored.of(position, label), atol=1e-5)


@pytest.mark.parametrize(("retrained", "first_row"), [(False, 8), (True, 0)])
def test_extraction_carries_on_unless_its_run_was_made_again(scored, monkeypatch, retrained, first_row):
    run, maps, _ = scored
    monkeypatch.setattr(extract, "CPU_BATCH", 4)
    maps.run()
    unbroken, of_batch, seen, stop_at = maps.output.read_bytes(), extract.Extractor.of_batch, [], [8]
    maps.output.unlink()

    def watched(extractor, pixels, present, pack, rows):
        if len(seen) in stop_at:
            raise KeyboardInterrupt
        seen.extend(rows)
        return of_batch(extractor, pixels, present, pack, rows)

    monkeypatch.setattr(extract, "SAVE_SECONDS", 0)
    monkeypatch.setattr(extract.Extractor, "of_batch", watched)
    with pytest.raises(KeyboardInterrupt):
        maps.run()
    assert not maps.output.exists()
    if retrained:
        run.run()
    seen.clear(), stop_at.clear()
    maps.run()
    assert seen == open_images(maps.images)[1][first_row:].tolist()
    assert retrained or maps.output.read_bytes() == unbroken
    assert not list(Path("cache/maps").iterdir())


def test_other_test_boxes_change_the_best_threshold_but_not_the_chosen_one(scored):
    _, maps, score = scored
    before = Scores.load(score.output)
    assert before.header["threshold_from"] == "24 train images"
    arrays, header = storage.load(maps.images.pack / INDEX, "pack")
    for row in arrays["split/test"]:
        arrays["boxes"][arrays["box_starts"][row]] = (0, 0, *arrays["sizes"][row])
    storage.save(maps.images.pack / INDEX, "pack", arrays, header)
    score.run()
    after = Scores.load(score.output)
    assert after.header["threshold"] == before.header["threshold"]
    assert after.estimates["max_box_acc"].value == 100 > before.estimates["max_box_acc"].value


def test_ties_and_nan_never_flatter_the_rank():
    logits = np.array([[1, 1, 1], [0, np.nan, 0]], np.float32)
    maps = Maps(*[np.empty(0)] * 5, logits, {})
    assert [maps.rank(0, label) for label in range(3)] == [0, 1, 2]
    assert maps.rank(1, 1) >= 5


def test_corloc_is_the_plain_mean_over_classes():
    outcomes = {"position": [0, 0, 1, 2], "label": [0, 2, 0, 0], "iou": [0.5, 0.9, 0.49, 0], "kind": [0, 0, 4, 4]}
    outcomes = {name: np.array(values) for name, values in outcomes.items()} | {"non_finite": np.zeros(4)}
    scores = Scores.of(outcomes, {}, ["cat", "cow", "dog"])
    values = {name: estimate.value for name, estimate in scores.estimates.items()}
    assert values == pytest.approx({"gt_known_loc": 50, "corloc/cat": 100 / 3, "corloc/dog": 100, "corloc": 200 / 3})
    assert [scores.count(name) for name in ("corloc/cat", "corloc/dog", "corloc")] == [3, 1, 4]


def test_the_classes_of_an_image_are_resampled_together():
    outcomes = {"position": np.array([0, 0, 1, 1]), "iou": np.array([1, 0, 1, 0]), "kind": np.zeros(4)}
    assert set(summary.estimates(outcomes)["gt_known_loc"].replicates) == {50}
