"""Decoding, by content and never by extension. EXIF rotation is not applied: boxes refer to stored pixels."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from weakloc.errors import WeaklocError, within


@contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(content)) as image:
            yield image
    except UnidentifiedImageError as error:
        raise WeaklocError("not an image") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise WeaklocError(f"cannot decode this image: {error}") from error


def decode(content: bytes) -> Image.Image:
    """The picture in RGB."""
    with _opened(content) as image:
        return image.convert("RGB")


def verified_size(content: bytes) -> tuple[int, int]:
    """Width and height, once the whole file has been seen to decode."""
    with _opened(content) as image:
        size = image.size
        image.draft(None, (1, 1))  # a JPEG is then read in full, but rebuilt at an eighth of its size
        image.load()
        return size


def squash(content: bytes, side: int) -> np.ndarray:
    """side x side x 3, with Pillow's bilinear filter, as the protocols prescribe."""
    return np.asarray(decode(content).resize((side, side), Image.Resampling.BILINEAR))


def read_grey(path: Path) -> np.ndarray:
    with within(path), _opened(path.read_bytes()) as image:
        return np.asarray(image.convert("L"))


def decode_indices(content: bytes) -> np.ndarray:
    """A label image's own values, never passed through its palette."""
    with _opened(content) as image:
        if image.mode not in ("P", "L"):
            raise WeaklocError(f"a label image is palette or grey, but this one is {image.mode}")
        return np.asarray(image)


def encode_indices(indices: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(indices).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()
