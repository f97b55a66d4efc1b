"""Sparse labels for a segmenter, from a classifier's maps and a saliency map (Kolesnikov and Lampert, ECCV 2016).

They take images and image-level labels alone. A cell holds 0 for the background, k + 1 for class k, or VOID for no cue.
"""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from weakloc import storage
from weakloc.data.images import read_grey
from weakloc.data.names import images_under
from weakloc.data.packed import Pack, open_images
from weakloc.data.records import VOID
from weakloc.errors import WeaklocError, raise_all
from weakloc.localization.maps import Maps
from weakloc.plan.jobs import CuesJob
from weakloc.plan.schema import Cues
from weakloc.progress import progress


def make(job: CuesJob) -> None:
    maps, (pack, rows) = Maps.load(job.foreground), open_images(job.images)
    if len(pack.classes) >= VOID:
        raise WeaklocError(f"cues hold {VOID - 1} classes at most, and {pack.title} has {len(pack.classes)}")
    saliency = _saliency(job.background, pack, rows)
    cues = [
        merged({label: maps.of(at, label) for label in pack.labels(row)}, saliency(at), job.cues)
        for at, row in enumerate(progress(rows, label="Making cues", total=len(rows)))
    ]
    header = maps.header | {"cues": job.cues.model_dump(mode="json")}
    storage.save(job.output, "cues", {"rows": rows, "cues": np.stack(cues)}, header)


def load(path: Path) -> np.ndarray:
    """images x cells x cells, over each image squashed to a square."""
    return storage.load(path, "cues")[0]["cues"]


def merged(maps: dict[int, np.ndarray], saliency: np.ndarray, settings: Cues) -> np.ndarray:
    """Foreground beats background, and between classes the one with fewer cells wins."""
    salience = _on_cells(saliency, settings.cells)
    if settings.below is None:
        salience = cv2.medianBlur(salience, 3)
        background = salience < np.quantile(salience, settings.least_salient, method="lower")
    else:
        background = salience < settings.below
    cues = np.where(background, 0, VOID).astype(np.uint8)
    resized = {label: _on_cells(scores, settings.cells) for label, scores in maps.items()}
    strong = {label: scores > max(0, settings.threshold * scores.max()) for label, scores in resized.items()}
    for label in sorted(strong, key=lambda label: -strong[label].sum()):
        cues[strong[label]] = label + 1
    return cues


def _on_cells(scores: np.ndarray, cells: int) -> np.ndarray:
    way = cv2.INTER_AREA if min(scores.shape) > cells else cv2.INTER_LINEAR
    return cv2.resize(scores.astype(np.float32), (cells, cells), interpolation=way)


def _saliency(source: Path, pack: Pack, rows: np.ndarray) -> Callable[[int], np.ndarray]:
    """By position. A folder's pictures are named after the images, with any extension, and white is salient."""
    if not source.is_dir():
        maps = Maps.load(source)
        return lambda position: maps.of(position, 0)
    files = {str(PurePosixPath(name).with_suffix("")).casefold(): source / name for name in images_under(source)}
    ids = [pack.ids[row].casefold() for row in rows]
    found = [files.get(id_) or files.get(id_.rpartition(".")[0]) for id_ in ids]
    raise_all(
        str(source), [f"no saliency map of {pack.ids[row]}" for row, path in zip(rows, found, strict=True) if not path]
    )
    paths = list(filter(None, found))
    return lambda position: read_grey(paths[position]) / 255
