"""A photo with its mask and boxes drawn on it."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from weakloc.export.boxes import Box

# Okabe and Ito's colours, which colour-blind readers can tell apart. Black text reads well on these.
COLOURS = [ImageColor.getrgb(colour) for colour in ("#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#F0E442", "#D55E00")]
OPACITY = 0.4


def draw(picture: Image.Image, mask: np.ndarray, boxes: Sequence[Box], scale: float, classes: list[str]) -> Image.Image:
    """The mask has the picture's size, with class k as k + 1. The boxes are multiplied by `scale`."""
    pixels = np.array(picture)
    colours = _colours(sorted({classes.index(box.label) for box in boxes}))
    for label, colour in colours.items():
        inside = mask == label + 1
        pixels[inside] = pixels[inside] * (1 - OPACITY) + np.multiply(colour, OPACITY)
    drawn = Image.fromarray(pixels)
    pen, font = ImageDraw.Draw(drawn), _font(max(11, max(drawn.size) // 40))
    for box in reversed(boxes):  # the best is drawn last
        x0, y0, x1, y1 = (round(value * scale) for value in box[2:])
        colour, caption = colours[classes.index(box.label)], f" {' '.join(box.label.split())} {box.score:.2f} "
        pen.rectangle((x0, y0, max(x0, x1 - 1), max(y0, y1 - 1)), outline=colour, width=max(2, max(drawn.size) // 250))
        width, height = font.getlength(caption), sum(font.getmetrics())
        left, top = max(0, min(x0, drawn.width - width)), y0 - height if y0 >= height else y0
        pen.rectangle((left, top, left + width, top + height), colour)
        pen.text((left, top), caption, "black", font)
    return drawn


def _colours(labels: list[int]) -> dict[int, tuple[int, ...]]:
    """A class keeps its colour from photo to photo, unless another in the same photo has it."""
    taken: dict[int, int] = {}
    for label in labels:
        choices = [(label + shift) % len(COLOURS) for shift in range(len(COLOURS))]
        taken[label] = next((choice for choice in choices if choice not in taken.values()), choices[0])
    return {label: COLOURS[choice] for label, choice in taken.items()}


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents."""
    return ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
