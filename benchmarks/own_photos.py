"""Fitting and locating, as commands and from Python, on generated photos of up to 1600 x 1200 pixels."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import command, heading, row
from weakloc.data.demo import scenes

CLASSES = 5
SIZES = ((640, 480), (480, 640), (1024, 576), (1600, 1200))
PYTHON = sys.executable, "-c"


def draw(folder: Path, count: int, seed: int, by_class: bool) -> dict[str, tuple[str, np.ndarray]]:
    """Returns each photo's class and true box."""
    rng, truth = np.random.default_rng(seed), {}
    for index in range(count):
        label, size = index % CLASSES, SIZES[index % len(SIZES)]
        scale = max(size) / 400
        image = scenes.backdrop(rng, scenes.habitat_of(rng, label), round(size[0] / scale), round(size[1] / scale))
        box = np.array(scenes.draw_bird(rng, image, label).box) * scale
        name = f"{f'bird {label}/' * by_class}{index}.jpg"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(scenes.encoded(cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)))
        truth[name] = f"bird {label}", box
    return truth


def share_right(boxes: Path, truth: dict[str, tuple[str, np.ndarray]]) -> float:
    """Of the photos whose best box has the right class and an IoU of at least a half, in percent."""
    with boxes.open(newline="") as file:
        best = {line["image"]: line for line in reversed(list(csv.DictReader(file)))}
    right = 0
    for name, (label, true) in truth.items():
        if (found := best.get(name)) and found["label"] == label:
            box = np.array([float(found[key]) for key in ("x0", "y0", "x1", "y1")])
            shared = (np.minimum(box[2:], true[2:]) - np.maximum(box[:2], true[:2])).clip(0).prod()
            right += 3 * shared >= (box[2:] - box[:2]).prod() + (true[2:] - true[:2]).prod()
    return 100 * right / len(truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[30, 300], help="photos to fit on, and to locate in")
    parser.add_argument("--recipe", default="weakloc")
    options = parser.parse_args()
    heading("Call", "Photos", "Seconds", "Photos/s", "Peak MB", "Top-1 Loc")
    for count in options.counts:
        with tempfile.TemporaryDirectory() as scratch:
            draw(Path(scratch, "photos"), count, 1, by_class=True)
            truth = draw(Path(scratch, "new"), count, 2, by_class=False)
            calls = {
                "weakloc fit": ["weakloc", "fit", "photos", "--out", "model", "--recipe", options.recipe],
                "weakloc.fit": [*PYTHON, f"import weakloc; weakloc.fit('photos', 'other', recipe={options.recipe!r})"],
                "weakloc locate": ["weakloc", "locate", "model", "new", "--out", "found"],
                "Model.locate": [*PYTHON, "import weakloc; weakloc.load('model').locate('new')"],
            }
            for name, line in calls.items():
                seconds, peak, _ = command(*line, folder=scratch)
                right = f"{share_right(Path(scratch, 'found/boxes.csv'), truth):.1f}" if "found" in line else ""
                row(f"`{name}`", count, f"{seconds:.1f}", f"{count / seconds:.1f}", round(peak), right)


if __name__ == "__main__":
    main()
