"""Scores for anyone's maps, against annotations in wsolevaluation's layout."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from weakloc.data.metadata import Annotation, read_metadata
from weakloc.errors import WeaklocError, raise_all, within
from weakloc.metrics import summary
from weakloc.metrics.outcomes import Sample, Scorer
from weakloc.metrics.protocols import FRAME, IOU_LEVELS, protocol_named

MOST_MAP_BYTES = 2**29  # 8,192 x 8,192 in float64
SPANS = 0.99  # the least range of a map that counts as scaled to [0, 1]
Locations = dict[str, tuple[str, Callable[[], np.ndarray]]]


def evaluate(
    maps: str | Path,
    metadata: str | Path,
    *,
    masks: str | Path | None = None,
    protocol: str = "wsolevaluation",
    normalize: bool = False,
    threshold: float | None = None,
) -> dict[str, Any]:
    """Score a folder of `.npy` maps, or one `.npz` file. docs/evaluate.md lists the keys of the result."""
    if threshold is not None and not 0 <= threshold < 1:
        raise WeaklocError(f"the threshold must be at least 0 and below 1, not {threshold}")
    scorer = Scorer(protocol_named(protocol), FRAME, threshold, normalize)
    annotations = read_metadata(Path(metadata), Path(masks) if masks else None)
    unscaled = []
    with _located(Path(maps), [annotation.id for annotation in annotations]) as locations:

        def load(annotation: Annotation) -> Sample:
            name, read = locations[annotation.id]
            with within(name):
                scores = _as_map(read())
                if not normalize and 0 < _checked_range(scores) < SPANS:
                    unscaled.append(name)
            return Sample(scores, annotation.corners, annotation.size, annotation.mask(FRAME))

        outcomes = scorer.outcomes(annotations, load)

    found = summary.estimates(outcomes)
    result: dict[str, Any] = dict.fromkeys(("max_box_acc", "max_box_acc_v2", "pxap"))
    result |= {name: estimate.value for name, estimate in found.items()}
    result |= {
        "intervals": {name: summary.interval(estimate.replicates) for name, estimate in found.items()},
        "n": len(annotations),
        "constant_maps": int(outcomes["constant"].sum()),
        "non_finite_maps": int(outcomes["non_finite"].sum()),
        "unscaled_maps": len(unscaled),
        "protocol": protocol,
        "threshold": threshold,
    }
    return result | (_by_threshold(summary.curves(outcomes), len(annotations)) if "levels_passed" in outcomes else {})


def _by_threshold(curves: np.ndarray, images: int) -> dict[str, Any]:
    largest, every = (
        dict(zip(map(str, IOU_LEVELS), curves[row], strict=True)) for row in (summary.LARGEST, summary.ANY)
    )
    return {
        "best_threshold": round(summary.best_threshold(largest["0.5"]), 3),
        "v2_by_iou": {
            level: {"value": 100 * int(curve.max()) / images, "threshold": round(summary.best_threshold(curve), 3)}
            for level, curve in every.items()
        },
        "curves": {
            contours: {level: curve.tolist() for level, curve in by_level.items()}
            for contours, by_level in (("largest", largest), ("any", every))
        },
    }


@contextmanager
def _located(maps: Path, ids: list[str]) -> Iterator[Locations]:
    """Each image's map: its name for messages, and how to read it. All are found before any is scored."""
    if maps.is_dir():
        names = _names(maps, ids, lambda name: (maps / name).is_file())
        yield {id_: (str(maps / name), _file_reader(maps / name)) for id_, name in names.items()}
    elif zipfile.is_zipfile(maps):
        with zipfile.ZipFile(maps) as archive:
            names = _names(maps, ids, set(archive.namelist()).__contains__)
            yield {id_: (f"{maps}: {name}", _member_reader(archive, name)) for id_, name in names.items()}
    else:
        cause = "not a folder of .npy maps, nor an .npz file" if maps.exists() else "no such folder or file"
        raise WeaklocError(f"{maps}: {cause}")


def _names(maps: Path, ids: list[str], exists: Callable[[str], bool]) -> dict[str, str]:
    owners: dict[str, str] = {}
    problems = []
    for id_ in ids:
        path = id_.lstrip("/")  # an absolute id must not lead out of the folder
        candidates = list(dict.fromkeys([f"{path}.npy", f"{path.removesuffix(PurePosixPath(path).suffix)}.npy"]))
        present = [name for name in candidates if exists(name)]
        if not present:
            problems.append(f"{id_} has no map: looked for {' and '.join(candidates)}")
        elif len(present) > 1:
            problems.append(f"{id_} has two maps, {' and '.join(present)}: remove one")
        elif owners.setdefault(present[0], id_) != id_:
            problems.append(f"{present[0]} could be the map of {owners[present[0]]} or of {id_}")
    raise_all(str(maps), problems)
    return {id_: name for name, id_ in owners.items()}


def _file_reader(path: Path) -> Callable[[], np.ndarray]:
    return lambda: _read(path.stat().st_size, lambda: path.open("rb"))


def _member_reader(archive: zipfile.ZipFile, name: str) -> Callable[[], np.ndarray]:
    return lambda: _read(archive.getinfo(name).file_size, lambda: archive.open(name))


def _read(size: int, open_file: Callable[[], Any]) -> np.ndarray:
    if size > MOST_MAP_BYTES + 4096:
        raise WeaklocError(f"a map may take {MOST_MAP_BYTES >> 20} MiB at most, and this takes {size >> 20}")
    try:
        with open_file() as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except Exception as error:  # NumPy's header parser and zlib each raise their own kinds
        raise WeaklocError(f"not a readable .npy array: {error}") from error


def _as_map(scores: np.ndarray) -> np.ndarray:
    if scores.ndim > 2 and sum(side > 1 for side in scores.shape) == 2:
        scores = scores.squeeze()
    if scores.ndim != 2 or not scores.size:
        raise WeaklocError(f"a map is height x width, but this has shape {scores.shape}")
    if scores.dtype.kind not in "biuf":
        raise WeaklocError(f"a map holds real numbers, but this holds {scores.dtype}")
    return scores / 255.0 if scores.dtype == np.uint8 else scores


def _checked_range(scores: np.ndarray) -> float:
    """Maximum minus minimum, of a map that must lie in [0, 1]."""
    low, high = scores.min(), scores.max()
    if not np.isfinite([low, high]).all():
        raise WeaklocError("it holds NaN or infinity. With --normalize, such maps score as empty and are counted")
    if low < 0 or high > 1:
        raise WeaklocError(f"its values run from {low!s} to {high!s}, outside [0, 1]. For raw maps, add --normalize")
    return float(high) - float(low)
