"""What each path must reach. The benchmarks note their measurements, and the worst of each is judged."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import heading, row

VARIABLE = "WEAKLOC_BENCHMARK_NOTES"  # the file in which the benchmarks of one run meet


class Target(NamedTuple):
    title: str
    unit: str
    must: float
    aim: float | None = None

    @property
    def sign(self) -> int:
        return -1 if self.unit in (" s", " min", " points") else 1


TARGETS = {
    "boxes": Target("Box metrics on one core, against the OpenCV loop", "x", 20, 40),
    "box counts": Target("Counts that equal the loop's", "%", 100),
    "crf": Target("The CRF on one core, against pydensecrf", "x", 3, 6),
    "crf labels": Target("Labels that equal pydensecrf's", "%", 99),
    "training": Target("Training, against a plain fp32 loop", "x", 2, 3),
    "accuracy": Target("Accuracy lost to that loop, over all methods", " points", 1),
    "maps": Target("Maps, against the faster of pytorch-grad-cam and torchcam", "x", 3, 8),
    "loading": Target("Loading, against ImageFolder", "x", 3, 6),
    "help": Target("`weakloc --help`", " s", 0.5),
    "plan": Target("`snakemake -n all`", " s", 10),
    "demo": Target("`snakemake demo`", " min", 10, 4),
}


def note(target: str, value: float, case: str = "") -> None:
    if path := os.environ.get(VARIABLE):
        with Path(path).open("a", encoding="utf-8") as file:
            print(json.dumps([target, float(value), case]), file=file)


def judge(notes: Path) -> list[str]:
    """Prints the summary, and returns the targets that were missed."""
    noted, missed = [json.loads(line) for line in notes.read_text("utf-8").splitlines()], []
    heading("Path", "Worst", "In", "Best", "Must reach", "Aim", "Verdict")
    for name, target in TARGETS.items():
        if found := sorted((target.sign * value, case) for own, value, case in noted if own == name):
            (worst, case), best = found[0], found[-1][0]
            holds, aimed = (limit is not None and worst >= target.sign * limit for limit in (target.must, target.aim))
            values = (target.sign * worst, target.sign * best, target.must, target.aim)
            least, most, must, aim = ("" if value is None else f"{value:.3g}{target.unit}" for value in values)
            row(target.title, least, case, most, must, aim, "aim met" if aimed else "holds" if holds else "MISSED")
            missed += [name] * (not holds)
    return missed
