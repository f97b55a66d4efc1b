"""From a network's coarse scores to a label per pixel, and a box around each connected region."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from weakloc.metrics.protocols import WSOLEVALUATION

LEAST_SHARE = 0.2  # of its class's largest region; a smaller one is a speck
LAST_RESORT = 0.5  # of its peak: where a class that must be found is cut, if it wins no pixel


@dataclass(frozen=True)
class Region:
    channel: int
    strength: float  # the channel's mean over the region
    corners: tuple[int, int, int, int]  # half-open


def from_maps(maps: np.ndarray, threshold: float, side: int) -> np.ndarray:
    """(1 + K) x side x side scores, in which a class beats the background where its scaled map passes the threshold."""
    scaled = [WSOLEVALUATION.normalize(one, side) for one in maps]
    return np.array([np.full((side, side), threshold), *scaled], np.float32)


def resized(scores: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.stack([cv2.resize(channel, size, interpolation=cv2.INTER_LINEAR) for channel in scores])


def find(scores: np.ndarray, winners: np.ndarray, required: Sequence[int]) -> tuple[np.ndarray, list[Region]]:
    """Each pixel's winning channel, with the specks returned to the background (channel 0); and the regions.

    Each of the `required` channels gets a region, unless it is zero everywhere.
    """
    won = np.flatnonzero(np.bincount(winners.ravel())).tolist()
    labels = np.zeros(winners.shape, np.uint16)
    regions = []
    for channel in sorted({*won, *required} - {0}):
        strength = scores[channel]
        inside = winners == channel if channel in won else strength > LAST_RESORT * strength.max()
        _, parts, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8), connectivity=8)
        for part, (x, y, width, height, area) in enumerate(stats.tolist()):
            if part and area >= LEAST_SHARE * stats[1:, cv2.CC_STAT_AREA].max():
                window = np.s_[y : y + height, x : x + width]
                own = parts[window] == part
                labels[window][own & ((labels[window] == 0) | (channel in won))] = channel
                regions.append(Region(channel, float(strength[window][own].mean()), (x, y, x + width, y + height)))
    return labels, regions


def enlarged(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Labels at another size, with smooth edges. It takes a few bytes per pixel, however many labels there are."""
    if labels.shape == size[::-1]:
        return labels
    result, best = np.zeros(size[::-1], labels.dtype), np.zeros(size[::-1], np.uint8)
    for label in np.unique(labels):
        share = cv2.resize((labels == label) * np.uint8(255), size, interpolation=cv2.INTER_LINEAR)
        np.copyto(result, label, where=share > best)
        np.maximum(best, share, out=best)
    return result
