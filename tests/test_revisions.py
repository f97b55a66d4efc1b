"""Shared stages are named by a declared revision, so their seeded results must not change without it.

If this fails after a deliberate change, raise the stage's number in `REVISIONS`, and put its new values here.
"""

import cv2
import numpy as np
import pytest

from tests.project import make
from weakloc import storage
from weakloc.data.packed import open_images
from weakloc.data.resized import ResizedImages
from weakloc.localization.maps import Maps
from weakloc.metrics.scores import Scores
from weakloc.plan.identity import REVISIONS
from weakloc.plan.jobs import MasksJob
from weakloc.plan.schema import Cues
from weakloc.plan.table_schema import Scoring
from weakloc.segmentation.cues import merged
from weakloc.segmentation.masks import Masks

# Values that sum over much, so that rounding on another processor stays within the tolerance.
EXPECTED = {
    ("pack", 1): [33.559, 36.923, 45.347, 3761],
    ("train", 1): [1.2926, 3.2056],
    ("maps", 1): [7.3822, 0.45879, 36],
    ("cues", 1): [1712, 651],
    ("masks", 1): [50398, 47421],
    ("score", 1): [9.556, 3.251, 7.425],
}


def test_a_stage_gives_what_its_revision_gave(project):
    planner, run = project.run(train={"lr": 0.02, "weight_decay": 0.01, "warmup_epochs": 1})
    maps = planner.maps(run, planner.images("cub", "test"), {})
    scores = Scores.load(make(planner, planner.score(run, maps, Scoring())))
    pack, rows = open_images(run.images)
    weights, stored = storage.load(run.output, "checkpoint")[0], Maps.load(maps.output)
    found = {
        "pack": [
            *ResizedImages(pack, rows, 36)[np.arange(24)].std((0, 1, 2)),
            sum(pack.boxes(row, 0).sum() for row in rows),
        ],
        "train": [np.abs(weights[name]).sum() for name in ("head.weight", "backbone.net.bn1.running_mean")],
        "maps": [np.abs(stored.maps).sum(), np.abs(stored.logits).sum(), len(stored.classes)],
        "cues": cue_counts(stored),
        "masks": masks_of_blurred_truth(maps.images, run.output.with_name("segments.safetensors")),
        "score": [
            scores.estimates["pxap"].value,
            scores.estimates["pxap"].replicates.std(),
            scores.box_accuracy().mean(),
        ],
    }
    assert found.keys() == REVISIONS.keys()
    for stage, values in found.items():
        assert values == pytest.approx(EXPECTED[stage, REVISIONS[stage]], rel=0.003), f"{stage} gave {values}"


def masks_of_blurred_truth(images, path):
    pack, rows = open_images(images)
    inside = np.stack(
        [cv2.resize((pack.mask(row) == 1) * 0.8 + 0.1, (8, 8), interpolation=cv2.INTER_AREA) for row in rows]
    )
    planes, count = np.stack([1 - inside, inside], 1).reshape(-1, 8, 8), len(rows)
    Maps(rows, np.arange(count + 1) * 2, np.tile([0, 1], count), np.arange(2 * count), planes, None, {}).save(path)
    job = MasksJob(output=path.with_name("masks.safetensors"), segments=path, images=images, scoring=Scoring())
    job.run()
    return [sum(int(Masks.load(job.output).labels(at, crf).sum()) for at in range(count)) for crf in (True, False)]


def cue_counts(maps):
    settings = Cues(foreground={"recipe": "cam"}, background={"recipe": "cam"})
    cues = np.stack([merged({0: maps.of(at, 0)}, maps.of(at, 1), settings) for at in range(12)])
    return [(cues == value).sum() for value in (0, 1)]
