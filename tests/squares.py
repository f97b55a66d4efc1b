"""Photos of coloured squares on grey, and a network that finds them by their colour alone."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from weakloc.methods.base import Method, Prediction, Setup

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


def picture(*squares, size=(128, 64)):
    """Each square is a colour's name and a half-open box."""
    image = Image.new("RGB", size, (128, 128, 128))
    for colour, box in squares:
        image.paste(COLOURS[colour], box)
    return image


def save(path, *squares, size=(128, 64), **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture(*squares, size=size).save(path, quality=98, subsampling=0, **options)
    return Path(path).absolute()


def class_folders(folder="photos", each=4):
    """Returns each photo's colour and box, by its name."""
    rng, truth = np.random.default_rng(0), {}
    for colour in COLOURS:
        for number in range(each):
            x, y = rng.integers(32, size=2).tolist()
            name = f"{colour}/{'a shot, 1.JPG' if number == 0 else f'{colour}{number}.png'}"
            save(Path(folder, name), truth.setdefault(name, (colour, (x, y, x + 32, y + 32))), size=(64, 64))
    return truth


class ByColour(Method):
    """Classes 0, 1 and 2 are the three channels. Any further ones are never seen."""

    def __init__(self, classes=3, segments=True, multi_label=True):
        super().__init__(Setup(classes, 128, multi_label=multi_label))
        self.classes, self.has_segments, self.seen = classes, segments, 0

    def predict(self, images, options):
        self.seen += len(images)
        strengths = torch.zeros(len(images), self.classes, *images.shape[2:])
        strengths[:, :3] = (1.5 * (images - images.mean(1, keepdim=True))).clamp(0, 1)

        def segments(present):
            kept = strengths if present is None else strengths * present[..., None, None]
            return torch.cat([(1 - kept.sum(1, keepdim=True)).clamp(min=0), kept], 1)

        return Prediction(
            20 * (strengths.amax((2, 3)) - 0.5),
            lambda classes: 7 * strengths.take_along_dim(classes[..., None, None], 1) - 3,
            segments if self.has_segments else None,
        )
