"""All box metrics at 1,000 thresholds, against one OpenCV contour search per threshold.

    python -m benchmarks.boxes [--repeats 3] [--large 5000]

Both sides start from stored maps, so resizing and scaling are timed too. The peer finds the contours once for
MaxBoxAcc and V2 together, and computes its IoUs in one array operation per image. Ours also gives the intervals.
Real maps are added where WEAKLOC_TEST_MATERIAL holds the conformance cases.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import targets
from benchmarks.timing import command, heading, row, timed
from tests import oracle
from weakloc.data.metadata import read_metadata
from weakloc.metrics import summary
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import FRAME, WSOLEVALUATION
from weakloc.parallel import cores

# name, cells a side, noise, images
KINDS = [
    ("7 x 7", 7, 0.1, 100),
    ("14 x 14", 14, 0.1, 100),
    ("28 x 28", 28, 0.1, 50),
    ("224 x 224, speckled", 224, 0.02, 10),
]
COPIES = 10  # ours scores each map this often, so that its time is long enough to measure
IN_PYTHON = "import json, sys, weakloc; print(json.dumps(weakloc.evaluate(*sys.argv[1:])))"


def samples(cells: int, noise: float, count: int) -> list[Sample]:
    """A few blobs and some noise, as class maps have, with a true box around the first blob."""
    rng = np.random.default_rng(cells)
    grid = np.stack(np.meshgrid(*2 * [np.linspace(0, 1, cells)]), -1)
    made = []
    for _ in range(count):
        centres, widths = rng.uniform(0.2, 0.8, (3, 2)), rng.uniform(0.08, 0.25, (3, 2))
        blobs = np.exp(-(((grid[..., None, :] - centres) / widths) ** 2).sum(-1) / 2) @ [1, 0.5, 0.3]
        box = np.concatenate([centres[0] - 1.5 * widths[0], centres[0] + 1.5 * widths[0]]).clip(0, 1) * (FRAME - 1)
        made.append(Sample((blobs + rng.normal(0, noise, blobs.shape)).astype(np.float32), box[None].astype(int)))
    return made


def kinds() -> Iterator[tuple[str, list[Sample]]]:
    for name, cells, noise, count in KINDS:
        yield name, samples(cells, noise, count)
    folder = Path(os.environ.get("WEAKLOC_TEST_MATERIAL", ""), "conformance", "boxes")
    if folder.is_dir():
        maps = np.load(folder / "maps.npz")
        real = [
            Sample(maps[image.id] / 255.0, WSOLEVALUATION.true_boxes(image.corners, image.size, FRAME))
            for image in read_metadata(folder / "metadata")
        ]
        yield "Conformance: ResNet-50 CAMs, a quarter roughened", real


def ours(made: list[Sample], workers: int) -> np.ndarray:
    outcomes = Scorer(WSOLEVALUATION, threshold=0.2).outcomes(made, lambda sample: sample, workers)
    summary.estimates(outcomes)
    return summary.curves(outcomes)


def peer(made: list[Sample]) -> np.ndarray:
    return np.sum([oracle.correct(oracle.normalized(sample.scores), sample.corners) for sample in made], 0)


def verdict(found: np.ndarray, expected: np.ndarray) -> str:
    targets.note("box counts", 100 * np.mean(found == expected))
    return "identical" if np.array_equal(found, expected) else "DIFFERENT"


def in_process(repeats: int) -> None:
    print(f"| Maps | Peer, ms a map | Ours, ms | Ratio on one core (range) | Ours on {cores()} cores, ms | Counts |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    ours(samples(7, 0.1, 2), 1)  # compiles
    for name, made in kinds():
        seconds = []
        for _ in range(repeats):
            with threadpool_limits(1):
                slow, expected = timed(partial(peer, made))
                fast, found = timed(partial(ours, made * COPIES, 1))
            spread, _ = timed(partial(ours, made * COPIES, cores()))
            seconds.append((slow, fast / COPIES, spread / COPIES))
        ratios = [slow / fast for slow, fast, _ in seconds]
        targets.note("boxes", np.median(ratios), name)
        slow, fast, spread = np.median(seconds, 0) * 1000 / len(made)
        ratio = f"{np.median(ratios):.0f}x ({min(ratios):.0f} to {max(ratios):.0f})"
        print(f"| {name} | {slow:.1f} | {fast:.2f} | {ratio} | {spread:.2f} | {verdict(found, COPIES * expected)} |")


def write(folder: Path, made: list[Sample], copies: int) -> None:
    """Float64 files of 224 x 224, as wsolevaluation saves them. Copies are hard links, so no disk is timed."""
    folder.mkdir()
    lists: dict[str, list[str]] = {"image_ids": [], "image_sizes": [], "localization": []}
    for at, sample in enumerate(made):
        np.save(folder / f"{at}-0.npy", oracle.normalized(sample.scores))
        for copy in range(copies):
            if copy:
                (folder / f"{at}-{copy}.npy").hardlink_to(folder / f"{at}-0.npy")
            for name, values in zip(lists, ([], sample.size, sample.corners[0]), strict=True):
                lists[name].append(",".join(map(str, [f"{at}-{copy}.jpg", *values])))
    for name, lines in lists.items():
        (folder / f"{name}.txt").write_text("\n".join(lines))


def evaluated(interface: str, folder: Path, compiled: Path) -> tuple[float, float, np.ndarray]:
    """Seconds, peak megabytes and counts, in a new process."""
    lines = {
        "`weakloc evaluate`": ["weakloc", "evaluate", folder, folder, "--curves"],
        "`weakloc.evaluate`": [sys.executable, "-c", IN_PYTHON, folder, folder],
    }
    seconds, peak, printed = command(*lines[interface], NUMBA_CACHE_DIR=compiled)
    return seconds, peak, np.array([list(by_level.values()) for by_level in json.loads(printed)["curves"].values()])


def interfaces(large: int) -> None:
    print()
    heading(f"On {cores()} cores", "Maps", "Seconds", "Peak MB", "The peer's loop alone, at its rate on 100", "Counts")
    made = samples(14, 0.1, 100)
    slow, expected = timed(partial(peer, made))
    with TemporaryDirectory() as scratch:
        sizes = [max(count // len(made), 1) for count in (large // 10, large)]
        runs = [("`weakloc evaluate`", sizes[0]), *product(("`weakloc evaluate`", "`weakloc.evaluate`"), sizes)]
        for copies in set(sizes):
            write(Path(scratch, str(copies)), made, copies)
        for at, (interface, copies) in enumerate(runs):
            seconds, peak, counts = evaluated(interface, Path(scratch, str(copies)), Path(scratch, "compiled"))
            name = interface + ("" if at else ", first use: Numba compiles")
            row(
                name,
                f"{copies * len(made):,}",
                f"{seconds:.1f}",
                round(peak),
                f"{slow * copies:.0f} s",
                verdict(counts, copies * expected),
            )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--large", type=int, default=5000, help="maps in the command line's large run")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    in_process(arguments.repeats)
    interfaces(arguments.large)


if __name__ == "__main__":
    main()
