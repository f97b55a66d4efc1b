"""Drawn birds in cluttered scenes.

The localization problem is real: a bird's class shows only on its head, its body is of any colour, and
its surroundings tend to go with its class.
"""

import colorsys
import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

Colour = tuple[float, float, float]
GOLDEN = 0.618034
TYPICAL_HABITAT = 0.6  # how often a bird is in its class's habitat
HABITAT_HUES = (0.30, 0.56, 0.12, 0.44)


@dataclass(frozen=True)
class Bird:
    mask: np.ndarray
    box: tuple[int, int, int, int]  # half-open
    keypoints: dict[str, tuple[float, float]]


def habitat_of(rng: np.random.Generator, label: int) -> int:
    return (label if rng.random() < TYPICAL_HABITAT else int(rng.integers(100))) % len(HABITAT_HUES)


def backdrop(rng: np.random.Generator, habitat: int, width: int, height: int) -> np.ndarray:
    hue = HABITAT_HUES[habitat]
    tones = [
        [_colour(hue + rng.normal(0, 0.03), rng.uniform(0.2, 0.5), rng.uniform(0.55, 0.9)) for _ in range(4)]
        for _ in range(4)
    ]
    image = cv2.resize(np.array(tones, np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(30):
        x, y = rng.integers((width, height)).tolist()
        colour = _colour(hue + rng.normal(0, 0.06), rng.uniform(0.2, 0.7), rng.uniform(0.35, 0.9))
        if rng.random() < 0.5:
            dx, dy = (rng.normal(0, 35, 2) * ((0.25, 1) if habitat % 2 == 0 else (1, 0.25))).astype(int).tolist()
            cv2.line(image, (x - dx, y - dy), (x + dx, y + dy), colour, int(rng.integers(1, 4)), cv2.LINE_AA)
        else:
            axes = rng.integers((5, 2), (16, 7)).tolist()
            cv2.ellipse(image, (x, y), axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 1.0)


def draw_bird(
    rng: np.random.Generator, image: np.ndarray, label: int, share: tuple[float, float] = (0.5, 0.85)
) -> Bird:
    """Paint a bird whose length is a random `share` of the image's shorter side, wholly inside it."""
    height, width = image.shape[:2]
    hue, value = rng.uniform(0.02, 0.14), rng.uniform(0.35, 0.8)
    body, wing = _colour(hue, rng.uniform(0.1, 0.7), value), _colour(hue, 0.55, value * 0.6)
    head, mark = _colour(label * GOLDEN, 0.9, 0.95), (245, 245, 245) if label % 2 else (20, 20, 20)
    shapes: list[tuple[np.ndarray, Colour]] = [
        (np.array([(-0.2, -0.04), (-0.55, 0.06), (-0.52, 0.18), (-0.15, 0.12)]), wing),
        *(
            (np.array([(x, 0.1), (x + 0.025, 0.1), (x + 0.035, 0.36), (x + 0.01, 0.36)]), (70, 50, 35))
            for x in (-0.06, 0.05)
        ),
        (_oval(0, 0.02, 0.31, 0.2), body),
        (_oval(-0.07, 0.0, 0.21, 0.1), wing),
        (np.array([(0.34, -0.23), (0.5, -0.18), (0.34, -0.14)]), (235, 170, 50)),
        (_oval(0.25, -0.19, 0.135, 0.13), head),
        (_oval(0.24, -0.28, 0.09, 0.035) if label // 2 % 2 else _oval(0.23, -0.11, 0.09, 0.035), mark),
        (_oval(0.3, -0.2, 0.02, 0.02), (10, 10, 10)),
    ]
    angle, length = rng.normal(0, 0.3), rng.uniform(*share) * min(width, height)
    turn = (
        np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * (rng.choice([-1, 1]), 1) * length
    )
    outline = np.concatenate([points for points, _ in shapes]) @ turn
    low, high = 1 - outline.min(0), np.array((width, height)) - 2 - outline.max(0)
    offset = rng.uniform(low, np.maximum(low, high))

    mask = np.zeros((height, width), np.uint8)
    for points, colour in shapes:
        polygon = [np.round((points @ turn + offset) * 16).astype(np.int32)]
        cv2.fillPoly(image, polygon, colour, cv2.LINE_AA, shift=4)
        cv2.fillPoly(mask, polygon, (1,), shift=4)
    x, y, w, h = cv2.boundingRect(mask)
    spots = {
        "back": (-0.03, -0.15),
        "beak": (0.45, -0.18),
        "belly": (0.02, 0.18),
        "crown": (0.25, -0.3),
        "tail": (-0.48, 0.1),
    }
    keypoints = {name: tuple((spot @ turn + offset).round().tolist()) for name, spot in spots.items()}
    return Bird(mask, (x, y, x + w, y + h), keypoints)


def photo(rng: np.random.Generator, label: int) -> tuple[np.ndarray, Bird]:
    """One bird, on a picture of random size."""
    width, height = rng.integers((200, 160), (280, 220)).tolist()
    image = backdrop(rng, habitat_of(rng, label), width, height)
    return image, draw_bird(rng, image, label)


def encoded(image: np.ndarray | Image.Image, kind: str = "JPEG") -> bytes:
    buffer = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(buffer, kind, quality=90)
    return buffer.getvalue()


def _oval(x: float, y: float, across: float, down: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return np.stack([x + across * np.cos(angles), y + down * np.sin(angles)], 1)


def _colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return 255 * red, 255 * green, 255 * blue
