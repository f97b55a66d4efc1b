"""Tables and figures: their cells, published numbers, and text that stays text."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from weakloc.plan.targets import Plan
from weakloc.report import escape, formats
from weakloc.report.number import Number

NASTY = r"=A_b & 50% $x^2$ {\z} [a|b] <i>"


def number(**changes):
    values = {"method": "cam", "variant": "", "backbone": "r", "dataset": "cub", "split": "test", "metric": "pxap"}
    values |= {"protocol": "p", "value": 61.25, "low": 58.01, "high": 64.49, "n": 9, "scale": "demo", "data": "Birds"}
    return Number(**values | changes)


@pytest.fixture
def job(project):
    return Plan().planners["demo"].table("leaderboard")


def test_a_line_has_a_cell_per_metric_and_shared_labels_become_a_note(job):
    numbers = [
        number(method="centre", backbone=""),
        number(metric="top1_cls", spread=1.5, seeds=3),
        number(published=60),
    ]
    lines = formats.as_markdown(job, numbers).splitlines()
    assert lines[2:6] == [
        "| Method | Backbone | Top-1 Cls | PxAP |",
        "| --- | --- | ---: | ---: |",
        "| centre |  | - | 61.2 (58.0 to 64.5) |",
        "| cam | r | 61.2 ± 1.5 (58.0 to 64.5) | 61.2 (58.0 to 64.5), published 60 (+1.2) |",
    ]
    assert "- Data: Birds; Split: test; Protocol: p; n: 9." in lines
    assert "- Demo scale: generated data. Not comparable with published numbers." in lines


def test_classes_are_columns_before_their_mean(job):
    numbers = [number(metric="corloc/cat", n=2), number(metric="corloc/a_err", n=7), number(metric="corloc")]
    lines = formats.as_markdown(job.model_copy(update={"metrics": ["corloc"]}), numbers).splitlines()
    assert (lines[2], lines[4]) == ("| Method | cat | a_err | CorLoc |", "| cam | 61.2 | 61.2 | 61.2 (58.0 to 64.5) |")


def test_text_stays_text():
    assert next(csv.DictReader(io.StringIO(formats.as_csv([number(variant=NASTY)]))))["variant"] == f"'{NASTY}"
    assert escape.markdown(NASTY) == r"=A_b \& 50% \$x^2\$ {\\z} \[a\|b\] \<i\>"
    assert escape.latex(NASTY) == (
        r"=A\_b \& 50\% \$x\textasciicircum{}2\$ \{\textbackslash{}z\} {[}a\textbar{}b{]} \textless{}i\textgreater{}"
    )


def test_published_numbers_stand_only_in_the_paper_scale(project):
    Path("config/published").mkdir()
    Path("config/published/a.csv").write_text(
        "table,method,variant,backbone,dataset,metric,protocol,value,source\n"
        "leaderboard,cam,,test_resnet,cub,pxap,wsolevaluation,58.5,a paper\n"
        "leaderboard,acol,,vgg16,cub,pxap,wsolevaluation,54.3,a paper\n"
    )
    project.build("demo")
    assert {line["published"] for line in project.table()} == {""}
    planners = Plan().planners
    published = planners["paper"].table("leaderboard").published
    planners["demo"].table("leaderboard").model_copy(update={"published": published}).run()
    lines = [line for line in project.table() if line["published"]]
    assert [(line["method"], line["origin"], line["published"], line["n"]) for line in lines] == [
        ("cam", "ours", "58.5", "12"),
        ("acol", "quoted", "54.3", ""),
    ]


def test_figures_are_drawn_from_stored_results(project):
    project.build("demo")
    figures = {"boxes": {"kind": "maps"}, "curves": {"kind": "thresholds"}}
    project.change("tables/tiny.yaml", {"leaderboard": {"figures": figures}})
    assert project.build("demo_figures") == ["figure", "figure"]
    assert Path("results/demo/figures/curves.pdf").read_bytes().startswith(b"%PDF")
    pixels = np.asarray(Image.open("results/demo/figures/boxes.png").convert("RGB"))
    assert (pixels == (0x56, 0xB4, 0xE9)).all(2).sum() > 1000  # the predicted boxes
