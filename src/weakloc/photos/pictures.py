"""Photos as people see them, at the size that a step needs."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from weakloc.data import images
from weakloc.data.images import Size
from weakloc.errors import WeaklocError


def opened(source: Path | Image.Image | np.ndarray, at_least: int) -> tuple[Image.Image, Size]:
    """The upright picture in RGB, of which a large JPEG is decoded at a reduced size; and its full size."""
    try:
        if isinstance(source, Path):
            content = images.read_file(source)
            return images.decode(content, upright=True, at_least=at_least), images.stored_size(content, upright=True)
        picture = images.rgb(_from_array(source) if isinstance(source, np.ndarray) else ImageOps.exif_transpose(source))
    except OSError as error:
        raise WeaklocError(error.strerror or str(error)) from error
    return picture, picture.size


def resized(picture: Image.Image, size: Size) -> Image.Image:
    return picture.resize(size, Image.Resampling.BILINEAR)


def upright_jpeg(path: Path) -> bytes:
    """The file itself, if it is one already."""
    content = images.read_file(path)
    if content.startswith(b"\xff\xd8") and images.orientation(content) == 1:
        return content
    return images.encode(images.decode(content, upright=True))


def deep_png(mask: np.ndarray) -> bytes:
    """16-bit grey."""
    Image.fromarray(mask).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise WeaklocError(f"expected H x W x 3 uint8, not {pixels.dtype} of shape {pixels.shape}")
    return Image.fromarray(pixels)
