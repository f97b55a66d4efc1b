"""Time and peak memory of packing class folders, as the number of images grows.

    python -m benchmarks.packing [--repeats N] [IMAGES...]

The images are small, so that the cost of each record shows instead of the cost of decoding. Each packing is the
workflow's own job, in a process of its own.
"""

import argparse
import os
import resource
import shutil
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import timed
from weakloc.data.images import encode
from weakloc.data.pack import pack
from weakloc.parallel import cores
from weakloc.plan.data_jobs import PackJob, Source
from weakloc.plan.dataset_schema import Dataset

PER_CLASS = 1000


def write_classes(root: Path, count: int) -> None:
    """Each class links to the same files, which spares the disk."""
    rng = np.random.default_rng(0)
    for index in range(count):
        label, number = divmod(index, PER_CLASS)
        path = root / f"{label:04}" / f"{number:04}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if label:
            os.link(root / "0000" / path.name, path)
        else:
            path.write_bytes(
                encode(Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize((64, 48)))
            )


def measure(root: Path) -> tuple[float, float, float, int]:
    """Seconds, CPU seconds, peak megabytes, and the files made."""
    folder = root.with_name("pack")
    job = PackJob(
        output=folder / "id-0",
        identity="0",
        dataset=Dataset.parse({"title": "photos", "reader": "folders", "parts": {"images": {"path": str(root)}}}),
        sources={"images": Source(kind="folder", path=root, checksum="0")},
        origin=root.with_name("origin.json"),
    )
    start = time.process_time()
    seconds, _ = timed(lambda: pack(job))
    spent = time.process_time() - start
    files = len(list(folder.iterdir()))
    shutil.rmtree(folder)
    return seconds, spent, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, files


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    found: dict[int, list[tuple[float, float, float, int]]] = {count: [] for count in arguments.counts}
    with tempfile.TemporaryDirectory() as scratch:
        for count in found:
            write_classes(Path(scratch, str(count)), count)
        for count in list(found) * arguments.repeats:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                found[count].append(process.submit(measure, Path(scratch, str(count))).result())
    print(f"{cores()} threads, 64 x 48 JPEG files, median of {arguments.repeats}\n")
    print("| Images | Seconds | Range | CPU per image, µs | Peak memory, MB | Files |\n" + "| ---: " * 6 + "|")
    for count, runs in found.items():
        seconds, spent, megabytes, files = zip(*runs, strict=True)
        each = 1e6 * statistics.median(spent) / count
        middle, spread = statistics.median(seconds), f"{min(seconds):.1f} to {max(seconds):.1f}"
        print(f"| {count:,} | {middle:.1f} | {spread} | {each:.0f} | {max(megabytes):.0f} | {files[0]} |")


if __name__ == "__main__":
    main()
