"""The fully connected CRF of Krähenbühl and Koltun (2011), at an image's own size. See docs/crf.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weakloc.errors import WeaklocError, within
from weakloc.segmentation.crf_options import CrfOptions
from weakloc.segmentation.mean_field import infer

MOST_PIXELS = 200_000_000


def dense_crf(
    image: ArrayLike, probabilities: ArrayLike, options: CrfOptions | None = None, **settings: Any
) -> np.ndarray:
    """Sharpen C x H x W class probabilities along the edges of an H x W x 3 uint8 image.

    Returns C x H x W float32 probabilities, whose `argmax(0)` is the mask. The settings are SEC's at test time, unless
    `options` or keywords give others, as in `dense_crf(image, probabilities, iterations=5)`. A call uses one core and
    releases the GIL, so threads can refine several images at once.
    """
    with within("dense_crf"):
        options = CrfOptions.parse((options.settings() if options else {}) | settings)
        image, probabilities = np.asarray(image), np.asarray(probabilities)
        _check_layout(image, probabilities)
        flat = np.require(probabilities, np.float32, ["C", "A", "W"]).reshape(len(probabilities), -1)
        _check_values(flat)
    return infer(np.require(image, requirements=["C", "W"]), flat, options).reshape(probabilities.shape)


def _check_layout(image: np.ndarray, probabilities: np.ndarray) -> None:
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise WeaklocError(f"the image must be H x W x 3 uint8, in 0..255, not {image.dtype} of shape {image.shape}")
    height, width = size = image.shape[:2]
    if height * width > MOST_PIXELS:
        raise WeaklocError(f"the image has {height * width:,} pixels, and the limit is {MOST_PIXELS:,}")
    if probabilities.shape[1:] != size or not probabilities.size:
        advice = "Resize them to the image"
        if probabilities.ndim != 3 or not probabilities.size:
            advice = "Give one image's, with a plane for each class and one for the background"
        elif probabilities.shape[:2] == size:
            advice = "Put the classes first, with .transpose(2, 0, 1)"
        raise WeaklocError(f"the probabilities must be C x {height} x {width}, not {probabilities.shape}. {advice}")
    if probabilities.dtype.kind not in "buif":
        raise WeaklocError(f"the probabilities must be real numbers, not {probabilities.dtype}")


def _check_values(flat: np.ndarray) -> None:
    low, high = flat.min(), flat.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise WeaklocError("the probabilities hold NaN or infinity")
    # Bicubic resizing overshoots by less than this, and log-probabilities reach at least ln 2 below 0.
    if low < -0.5 or high > 1.5:
        raise WeaklocError(
            f"the probabilities run from {low:.3g} to {high:.3g}, not from 0 to 1. "
            "Apply a softmax to logits or log-probabilities"
        )
