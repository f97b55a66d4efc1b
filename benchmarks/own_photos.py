"""`weakloc fit` and `weakloc locate` as commands, on generated photos: wall time and peak memory."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.timing import machine, timed
from weakloc.data.demo import scenes

CLASSES = 5
SIZES = ((640, 480), (480, 640), (1024, 576), (1600, 1200))
DISTINCT = 200  # new photos for `locate`; the rest are links to them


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


def command(count: int, *arguments: object) -> str:
    """Runs it on `count` photos, and returns the start of its row."""
    process = subprocess.Popen([sys.executable, "-m", "weakloc", *map(str, arguments)])
    seconds, (_, status, usage) = timed(lambda: os.wait4(process.pid, 0))
    if status:
        sys.exit(f"weakloc {arguments[0]} failed")
    cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    return f"| {arguments[0]} | {count} | {seconds:.0f} | {cpu:.0f} | {count / seconds:.1f} | {memory:.0f} |"


def share_right(boxes: Path, truth: dict[str, tuple[str, np.ndarray]]) -> float:
    """Of the photos whose best box has the right class and an IoU of at least a half, in percent."""
    with boxes.open(newline="") as file:
        best = {row["image"]: row for row in reversed(list(csv.DictReader(file)))}
    right = 0
    for name, (label, true) in truth.items():
        if (row := best.get(name)) and row["label"] == label:
            box = np.array([float(row[key]) for key in ("x0", "y0", "x1", "y1")])
            shared = (np.minimum(box[2:], true[2:]) - np.maximum(box[:2], true[:2])).clip(0).prod()
            right += 3 * shared >= (box[2:] - box[:2]).prod() + (true[2:] - true[:2]).prod()
    return 100 * right / len(truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", type=int, default=600, help="photos to fit on")
    parser.add_argument("--locate", type=int, nargs="+", default=[1000, 10_000], help="photos to locate in")
    parser.add_argument("--recipe", default="weakloc")
    parser.add_argument("--set", action="append", default=[], help="passed to fit")
    parser.add_argument("--masks", action="store_true", help="passed to locate")
    options = parser.parse_args()

    print("| Command | Photos | Seconds | CPU seconds | Photos/s | Peak memory, MB | Top-1 Loc |")
    print("| --- |" + " ---: |" * 6)
    with tempfile.TemporaryDirectory() as scratch:
        photos, new, model = (Path(scratch, name) for name in ("photos", "new", "model.safetensors"))
        draw(photos, options.fit, 1, by_class=True)
        changes = [f"--set={change}" for change in options.set]
        print(
            command(options.fit, "fit", photos, "--out", model, "--recipe", options.recipe, *changes), "|", flush=True
        )

        truth = draw(new, min(DISTINCT, *options.locate), 2, by_class=False)
        for count in sorted(options.locate):
            for index in range(len(list(new.iterdir())), count):
                os.link(new / f"{index % len(truth)}.jpg", new / f"{index}.jpg")
            out = Path(scratch, str(count))
            row = command(count, "locate", model, new, "--out", out, "--format=csv,coco", *["--masks"] * options.masks)
            print(row, f"{share_right(out / 'boxes.csv', truth):.1f} |", flush=True)
    print(f"\n{options.recipe} on {machine()}")  # last, since a child's peak memory starts at its parent's


if __name__ == "__main__":
    main()
