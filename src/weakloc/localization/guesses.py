"""ILSVRC's localization task: five guesses of a class and a box for each image, as the CAM paper makes them."""

import numpy as np

from weakloc.localization import box_rules
from weakloc.localization.maps import BEST_CLASSES, Maps, opened
from weakloc.localization.score import check_boxes
from weakloc.metrics.ranking import ious
from weakloc.metrics.scores import Scores
from weakloc.parallel import ordered_map
from weakloc.plan.jobs import GuessScoreJob
from weakloc.plan.table_schema import Scoring
from weakloc.progress import progress


def guesses(maps: Maps, position: int, size: box_rules.Size, scoring: Scoring) -> list[tuple[int, np.ndarray]]:
    """Best first. The heuristic spends two guesses on each of the two best classes, and one on the third."""
    classes = maps.best(position)[: 3 if scoring.tight_and_loose else None].tolist()
    return [(label, box) for label in classes for box in _boxes(maps.of(position, label), size, scoring)][:BEST_CLASSES]


def score(job: GuessScoreJob) -> None:
    (maps, pack, rows), scoring = opened(job.maps), job.scoring
    pairs = np.argwhere(pack.presence(rows))
    check_boxes(pack, rows[pairs[:, 0]], pairs[:, 1])

    def outcome(pair: np.ndarray) -> dict[str, object]:
        """Only the true class's guesses can be right, so the others' boxes are made only for the first."""
        position, label = pair
        size, truth, scores = pack.size(rows[position]), pack.boxes(rows[position], label), maps.of(position, label)
        boxes = _boxes(scores, size, scoring)
        overlaps = [ious(box, truth).max() for box in boxes]
        made = {
            "iou": overlaps[0],
            "box": (boxes[0] * scoring.frame / np.tile(size, 2)).clip(0, scoring.frame - 1).astype(np.int32),
            "non_finite": not np.isfinite(scores).all(),
            "constant": scores.min() == scores.max(),
        }
        if (rank := maps.rank(position, label)) is None:
            return made
        places = [len(boxes) * rank + at for at, iou in enumerate(overlaps) if iou >= 0.5]
        first = _boxes(maps.of(position, maps.best(position)[0]), size, scoring)[0] if rank else boxes[0]
        return made | {"rank": rank, "guess": min([*places, BEST_CLASSES]), "first_iou": ious(first, truth).max()}

    found = list(progress(ordered_map(outcome, pairs), label="Scoring", total=len(pairs)))
    outcomes = {key: np.array([one[key] for one in found]) for key in found[0]}
    outcomes |= {"position": pairs[:, 0], "row": rows[pairs[:, 0]], "label": pairs[:, 1]}
    threshold = _share(scoring) if scoring.protocol == "cam_paper" else None
    header = maps.header | {"scoring": scoring.model_dump(), "threshold": threshold, "threshold_from": "fixed"}
    scores = Scores.of(outcomes, header)
    scores.announce(job.output)


def _boxes(scores: np.ndarray, size: box_rules.Size, scoring: Scoring) -> list[np.ndarray]:
    """A class's one box; or for the heuristic its loose and its tight one."""
    if scoring.protocol == "cam_released":
        return list(box_rules.released(scores, size))[not scoring.tight_and_loose :]
    shares = [_share(scoring), min(2 * _share(scoring), 0.99)][: 1 + scoring.tight_and_loose]
    return [box_rules.paper(scores, size, share) for share in shares]


def _share(scoring: Scoring) -> float:
    return box_rules.PAPER_SHARE if scoring.threshold is None else scoring.threshold
