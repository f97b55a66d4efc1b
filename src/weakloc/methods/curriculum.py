"""PAL's order of learning: the easiest third of each class first, then two thirds, then everything."""

import cv2
import numpy as np
from scipy.stats import rankdata

from weakloc.data.images import decode
from weakloc.data.packed import Pack
from weakloc.parallel import ordered_map
from weakloc.progress import progress

STAGES = 3
# Kendall's tau with people's search time (Ionescu et al., CVPR 2016): objects, their mean share of the image, classes,
# and truncated, occluded and difficult objects.
TAUS = np.array([0.32, -0.28, 0.33, 0.22, 0.26, 0.20])


def difficulty(pack: Pack, rows: np.ndarray, ordering: str) -> np.ndarray:
    if ordering == "labels":  # the number of classes; among equals, the density of edges
        edges = progress(ordered_map(lambda row: _edges(pack, row), rows), label="Ordering", total=len(rows))
        return pack.presence(rows).sum(1) + np.fromiter(edges, float)
    known, scores = pack.has_boxes(rows), np.zeros(len(rows))
    if ordering.startswith("boxes") and known.any():
        properties = np.array([_properties(pack, row) for row in rows[known]])
        spread = properties.std(0)
        scores[known] = (properties - properties.mean(0)) / np.where(spread > 1e-9, spread, np.inf) @ TAUS
        scores[~known] = np.median(scores[known])
    return -scores if ordering == "boxes_reversed" else scores


def first_stages(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The stage from which each image is seen. It counts for the class in which it is easiest. Ties fall at random."""
    shuffle = np.random.default_rng(0).permutation(len(scores))
    ranks, stages = np.empty(len(scores)), np.full(len(scores), STAGES - 1)
    ranks[shuffle] = rankdata(scores[shuffle], "ordinal")
    for members in (np.flatnonzero(column) for column in (*present.T, ~present.any(1)) if column.any()):
        own = STAGES * ranks[members].argsort().argsort() // len(members)
        stages[members] = np.minimum(stages[members], own)
    return stages


def visits(rng: np.random.Generator, stages: np.ndarray, stage: int) -> np.ndarray:
    """As many as there are images, so that every order takes the same steps."""
    allowed = np.flatnonzero(stages <= stage)
    return np.concatenate([rng.permutation(allowed) for _ in range(-(-len(stages) // len(allowed)))])[: len(stages)]


def _properties(pack: Pack, row: int) -> list[float]:
    objects = pack.objects(row)
    areas = [(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (box.corners for box in objects)]
    flags = np.sum([(box.truncated, box.occluded, box.difficult) for box in objects], 0)
    return [len(objects), float(np.mean(areas) / np.prod(pack.size(row))), len(pack.labels(row)), *flags]


def _edges(pack: Pack, row: int) -> float:
    grey = np.asarray(decode(pack.content(row), at_least=128).convert("L").resize((128, 128)))
    return float(np.mean(cv2.Canny(grey, 100, 200) > 0))
