"""Claims, the report and the gallery."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from weakloc.metrics.summary import Estimate
from weakloc.plan.targets import Plan
from weakloc.report import claims
from weakloc.report.page import gallery

NOISE = np.linspace(-1, 1, 1001)
PAGE = Path("results/demo/report/index.html")


def runs(*values, noise=10):
    return [Estimate(value, value + noise * NOISE) for value in values]


def build(target):
    jobs = Plan().pending(target)
    for job in jobs:
        job.run()
    return [job.step for job in jobs]


def test_a_verdict_comes_from_paired_differences():
    found = claims.judge(runs(52, noise=11), runs(50))  # their own intervals overlap widely
    assert (found.verdict, found.gain, found.low, found.high) == (
        "supported",
        2,
        pytest.approx(1.05),
        pytest.approx(2.95),
    )
    assert claims.judge(runs(52), runs(50), lower_is_better=True).verdict == "contradicted"
    assert claims.judge(runs(52, noise=13), runs(50)).verdict == "inconclusive"
    assert claims.judge(runs(50), runs(50)).verdict == "inconclusive"


def test_seeds_that_disagree_make_a_claim_inconclusive():
    found = claims.judge(runs(51, 53, 55), runs(50))  # gains of 1, 3 and 5: 3 +- 4.303 x 2 / sqrt(3)
    assert (found.verdict, found.seeds, found.high) == ("inconclusive", 3, pytest.approx(7.968, abs=1e-3))
    assert claims.judge(runs(52.9, 53, 53.1), runs(50, 50, 50)).verdict == "supported"


def test_the_gallery_has_examples_of_every_outcome():
    outcomes = np.zeros((2, 500), int)
    outcomes[1, [7, 400]] = 3
    picked = gallery._picked(outcomes)
    assert {7, 400} <= set(picked)
    assert picked[:24] == gallery._picked(outcomes * 0)


def test_the_report_shows_what_is_current_and_its_links_lead_somewhere(project):
    claim = {"says": "<b>centre</b> wins", "metric": "pxap", "better": "centre", "worse": "cam"}
    table = {
        "title": "<script>alert(1)</script>",
        "gallery": True,
        "described_in": ["trt"],
        "claims": [claim],
        "figures": {"a": {"kind": "thresholds"}},
    }
    project.change("tables/tiny.yaml", {"leaderboard": table, "other": {"extends": "leaderboard", "title": "Other"}})
    assert build("demo_report") == ["report"]
    assert "snakemake demo_leaderboard" in PAGE.read_text()

    build("demo")
    page = PAGE.read_text()
    assert ("snakemake demo_leaderboard" in page, "snakemake demo_other" in page) == (False, True)
    (verdict,) = json.loads(Path("results/demo/tables/leaderboard/summary.json").read_text())["verdicts"]
    centre, cam = (float(line["value"]) for line in project.table() if line["metric"] == "pxap")
    assert verdict["gain"] == pytest.approx(centre - cam, abs=1e-3)
    assert f'<td class="{verdict["verdict"]}">' in page
    assert "&lt;b&gt;centre&lt;/b&gt; wins" in page
    assert "<polyline" in page
    assert "<li>The last epoch is reported." in page
    for path in (PAGE, PAGE.parent / "leaderboard/index.html"):
        text = path.read_text()
        assert "alert(1)</script>" not in text
        for link in set(re.findall(r'(?:href|src|srcset)="([^" ]+)', text)):
            assert f'id="{link[1:]}"' in text if link.startswith("#") else (path.parent / link).is_file(), link
    assert text.count("<article") == 12
    assert build("demo") == build("demo_report") == []

    project.change("recipes/tiny.yaml", {"cam": {"train": {"lr": 0.01}}})
    assert build("demo_report") == ["report"]
    assert f"{cam:.1f}" not in PAGE.read_text().partition("<body>")[2]
