"""Stanford Cars (Krause et al., 2013), in the packaging with cars_train and cars_test."""

from collections.abc import Mapping
from pathlib import Path

from weakloc.data import matlab
from weakloc.data.records import Box, Listing, Record
from weakloc.plan.strict import Strict


def read(folders: Mapping[str, Path], options: Strict) -> Listing:
    with matlab.variable(folders["devkit"] / "cars_meta.mat", "class_names") as names:
        classes = [str(name) for name in names]
    records = []
    for split, path in (("train", folders["devkit"] / "cars_train_annos.mat"), ("test", folders["test_labels"])):
        with matlab.variable(path, "annotations") as annotations:
            for entry in annotations:
                name, label = entry["fname"], int(entry["class"]) - 1
                x0, y0, x1, y1 = (float(entry[f"bbox_{corner}"]) for corner in ("x1", "y1", "x2", "y2"))
                box = Box(label, (x0 - 1, y0 - 1, x1, y1))
                problem = "" if 0 <= label < len(classes) else f"{path}: {name} has the unknown class {label + 1}"
                records.append(
                    Record(f"{split}/{name}", folders[split] / name, (label,), (split,), (box,), problem=problem)
                )
    return Listing(classes, records)
