"""The counts of wsolevaluation's own evaluator, on real maps."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from weakloc.data.metadata import read_metadata
from weakloc.metrics import external
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import WSOLEVALUATION


def from_python(folder):
    return external.evaluate(folder / "maps.npz", folder / "metadata")


def from_the_command_line(folder):
    """With the float64 files that wsolevaluation writes."""
    for id_, array in np.load(folder / "maps.npz").items():
        Path("maps", id_).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"maps/{id_}.npy", array / 255.0)
    command = [sys.executable, "-m", "weakloc", "evaluate", "maps", folder / "metadata", "--curves"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def expected_in(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("evaluate", [from_python, from_the_command_line])
def test_every_count_at_every_threshold_and_level(conformance, evaluate):
    found, expected = evaluate(conformance / "boxes"), expected_in(conformance / "boxes")
    assert (found["n"], found["pxap"]) == (160, None)
    for metric, contours in (("max_box_acc", "largest"), ("max_box_acc_v2", "any")):
        assert found[metric] == pytest.approx(expected[metric], abs=1e-9)
        counts = expected[f"{metric}_correct_by_iou_and_threshold"]
        assert found["curves"][contours] == {"0.3": counts["30"], "0.5": counts["50"], "0.7": counts["70"]}


def test_every_largest_box_at_one_threshold(conformance):
    folder = conformance / "boxes"
    maps, scorer = np.load(folder / "maps.npz"), Scorer(WSOLEVALUATION, threshold=0.2, normalize=False)
    found = {
        image.id: scorer.outcome(Sample(maps[image.id] / 255.0, image.corners, image.size))["box"].tolist()
        for image in read_metadata(folder / "metadata")
    }
    assert found == expected_in(folder)["largest_box_at_0.2"]


@pytest.mark.parametrize("evaluate", [from_python, from_the_command_line])
def test_pxap(conformance, evaluate):
    found = evaluate(conformance / "masks")
    assert (found["n"], found["max_box_acc"], found["max_box_acc_v2"]) == (40, None, None)
    assert found["pxap"] == pytest.approx(expected_in(conformance / "masks")["pxap"], abs=1e-6)
