"""Masks, mIoU and the server's archive, through the plan."""

import tarfile

import numpy as np
import pytest

from tests.methods import shrunk
from tests.project import make
from weakloc import storage
from weakloc.data.images import decode_indices
from weakloc.data.packed import INDEX, open_images
from weakloc.errors import WeaklocError
from weakloc.export.check import check
from weakloc.metrics.scores import Scores
from weakloc.plan.scoring import Scored
from weakloc.plan.table_schema import Scoring, Submission
from weakloc.plan.targets import Plan
from weakloc.segmentation.masks import Masks
from weakloc.segmentation.score import overlaps

VOC = Scoring(protocol="voc")


def test_overlaps_leave_out_void_pixels():
    truth = np.array([[0, 0, 1, 1, 255, 255]], np.uint8)
    for on_void in (0, 1, 2):
        predicted = np.array([[0, 1, 1, 2, on_void, on_void]], np.uint8)
        assert overlaps(predicted, truth, 3).tolist() == [[1, 1, 0], [2, 3, 1]]


@pytest.fixture
def planner(shipped):
    few = {"generate": {"train": 24, "val": 8, "test": 4, "segmented": 6}}
    shipped.change("datasets/voc.yaml", {"voc07": {"when": {"demo": few}}})
    return Plan().planners["demo"]


def masks_of(planner, name):
    run = planner.run(shrunk(planner.config, name).model_copy(update={"dataset": "voc07_seg"}), 0)
    segments = planner.maps(run, planner.images("voc07_seg", "test"), {}, segments=True)
    return run, segments, planner.masks(run, segments, VOC)


def test_the_archive_scores_the_miou_of_the_table_and_masks_ignore_the_labels(planner):
    run, segments, masks = masks_of(planner, "weakloc")
    scores = Scores.load(make(planner, planner.mask_score(run, masks)))
    wanted = Submission(dataset="voc07_seg", split="seg_val", year=2007, server_split="val")
    pack, rows = open_images(masks.images)
    path = make(planner, planner.submission(Scored(run, segments, None, masks), VOC, wanted))
    assert not check(path).problems
    with tarfile.open(path) as archive:
        names = [f"results/VOC2007/Segmentation/comp6_val_cls/{pack.ids[row]}.png" for row in rows]
        assert [member.name for member in archive if member.isfile()] == names
        predicted = [decode_indices(archive.extractfile(name).read()) for name in names]
    assert [mask.shape[::-1] for mask in predicted] == [pack.size(row) for row in rows]
    ours, truth = (np.concatenate([one.ravel() for one in both]) for both in (predicted, map(pack.mask, rows)))
    ours, truth = ours[truth != 255], truth[truth != 255]
    ious = [((ours == k) & (truth == k)).sum() / ((ours == k) | (truth == k)).sum() for k in np.union1d(ours, truth)]
    assert scores.estimates["miou"].value == pytest.approx(100 * np.mean(ious))

    before = Masks.load(masks.output).content
    arrays, header = storage.load(pack.folder / INDEX, "pack")
    storage.save(pack.folder / INDEX, "pack", arrays | {"labels": (arrays["labels"] + 1) % 6}, header)
    segments.run()
    masks.run()
    np.testing.assert_array_equal(Masks.load(masks.output).content, before)


def test_a_method_without_segments_says_so(planner):
    with pytest.raises(WeaklocError, match="gives maps but no segments"):
        make(planner, masks_of(planner, "centre")[1])
