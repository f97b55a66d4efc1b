"""Masks as VOC stores them: 8-bit indexed PNGs with its palette."""

import io

import numpy as np
from PIL import Image

from weakloc.errors import WeaklocError


def _palette() -> np.ndarray:
    """Bits 3j, 3j + 1 and 3j + 2 of an index become bit 7 - j of red, green and blue."""
    index, channel, j = np.ogrid[:256, :3, :3]
    return (((index >> (3 * j + channel)) & 1) << (7 - j)).sum(-1).astype(np.uint8)


PALETTE = _palette()  # 256 x 3


def encode_mask(mask: np.ndarray) -> bytes:
    """From H x W labels in 0..255. `data.images.decode_indices` is the inverse."""
    if mask.ndim != 2 or not mask.size or mask.dtype.kind not in "bui":
        raise WeaklocError(f"a mask is H x W whole numbers, not {mask.dtype} of shape {mask.shape}")
    if mask.min() < 0 or mask.max() > 255:
        raise WeaklocError(f"an indexed PNG holds labels 0 to 255, but this mask has {mask.min()} to {mask.max()}")
    image = Image.fromarray(mask.astype(np.uint8, copy=False))
    image.putpalette(PALETTE.tobytes())  # with fewer entries, Pillow would pack several pixels into a byte
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
