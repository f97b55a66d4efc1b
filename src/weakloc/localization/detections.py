"""Stored maps as a detector's output: a box around each region of an image's five best classes. It uses no label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from weakloc.data.packed import Pack
from weakloc.localization import regions
from weakloc.localization.maps import Maps
from weakloc.metrics import ranking
from weakloc.metrics.protocols import FRAME
from weakloc.metrics.summary import Statistic
from weakloc.parallel import ordered_map


@dataclass(frozen=True)
class Detections:
    positions: np.ndarray
    labels: np.ndarray
    confidences: np.ndarray  # the class's sigmoid, times the scaled map's mean over the region
    boxes: np.ndarray  # half-open, in whole pixels of the image

    @classmethod
    def of(cls, maps: Maps, pack: Pack, threshold: float) -> "Detections":
        def found(position: int) -> list[tuple[float, ...]]:
            scale, lines = np.tile(pack.size(maps.rows[position]), 2) / FRAME, []
            for label in maps.best(position):
                assert maps.logits is not None
                chance = np.nan_to_num(expit(maps.logits[position, label]))
                scores = regions.from_maps(maps.of(position, label)[None], threshold, FRAME)
                for region in regions.find(scores, scores.argmax(0), [])[1]:
                    corners = region.corners * scale
                    box = *np.floor(corners[:2] + 1e-6), *np.ceil(corners[2:] - 1e-6)
                    lines.append((position, label, chance * region.strength, *box))
            return lines

        table = np.array([line for lines in ordered_map(found, range(len(maps.rows))) for line in lines]).reshape(-1, 7)
        return cls(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2], table[:, 3:].astype(int))

    def of_class(self, label: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions, confidences and boxes."""
        chosen = self.labels == label
        return self.positions[chosen], self.confidences[chosen], self.boxes[chosen]

    def average_precision(self, pack: Pack, rows: np.ndarray, devkit: int) -> Statistic:
        objects, rankings = [pack.objects(row) for row in rows], []
        for label in range(len(pack.classes)):
            own = [[box for box in boxes if box.label == label] for boxes in objects]
            truth = [np.array([box.corners for box in boxes]).reshape(-1, 4) for boxes in own]
            difficult = [np.array([box.difficult for box in boxes], bool) for boxes in own]
            rankings.append(ranking.ranked_boxes(*self.of_class(label), truth, difficult))
        return ranking.mean_average_precision(rankings, devkit)
