"""From a network's coarse scores to a label per pixel, and a box around each connected region."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from weakloc.metrics.protocols import WSOLEVALUATION

LEAST_SHARE = 0.2  # of its class's largest region; a smaller one is a speck
GAP = 1 / 24  # of the picture's longer side; pieces that are nearer to each other are one region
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
        parts = _joined(inside)
        areas = np.bincount(parts.ravel())[1:]
        for area, (part, window) in zip(areas, enumerate(ndimage.find_objects(parts), 1), strict=True):
            if area >= LEAST_SHARE * areas.max():
                own, (rows, columns) = parts[window] == part, window
                labels[window][own & ((labels[window] == 0) | (channel in won))] = channel
                corners = columns.start, rows.start, columns.stop, rows.stop
                regions.append(Region(channel, float(strength[window][own].mean()), corners))
    return labels, regions


def _joined(inside: np.ndarray) -> np.ndarray:
    """Numbers the connected pieces from 1. Those that a twig or a fence post has parted share a number."""
    side = round(GAP * max(inside.shape)) | 1
    closed = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    return cv2.connectedComponents(closed, connectivity=8)[1] * inside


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
