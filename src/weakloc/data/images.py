"""Decoding, by content and never by extension. EXIF rotation is only on request: boxes refer to stored pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from weakloc.errors import WeaklocError, within

Size = tuple[int, int]  # width and height
MOST_PIXELS = 250_000_000
MOST_BYTES = 2**30
SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif")
) | {".ppm", ".pgm", ".jp2"}
# What each EXIF orientation asks for. From 5 on, width and height change places.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit is below what phones take. Damaged EXIF data is common, and harmless here.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MOST_PIXELS)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


@contextmanager
def _opened(content: bytes) -> Iterator[Image.Image]:
    too_large = f"it has more than {MOST_PIXELS // 10**6} megapixels, which is the limit"
    try:
        with Image.open(io.BytesIO(content)) as image:
            if image.format == "EPS":  # Pillow would run it through Ghostscript
                raise UnidentifiedImageError
            if image.width * image.height > MOST_PIXELS:
                raise WeaklocError(too_large)
            yield image
    except UnidentifiedImageError as error:
        is_heic = content[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1")
        raise WeaklocError("HEIC cannot be read. Export it as JPEG" if is_heic else "not an image") from error
    except Image.DecompressionBombError as error:
        raise WeaklocError(too_large) from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise WeaklocError(f"cannot decode this image: {error}") from error


def read_file(path: Path) -> bytes:
    if path.stat().st_size > MOST_BYTES:
        raise WeaklocError(f"it is larger than {MOST_BYTES // 2**30} GiB, which is the limit")
    return path.read_bytes()


def decode(content: bytes, *, upright: bool = False, at_least: int | None = None) -> Image.Image:
    """The picture in RGB.

    With `at_least`, a JPEG is decoded at a half, a quarter or an eighth of its size if both sides stay that long,
    which takes a fraction of the time and memory. `stored_size` then gives the full size.
    """
    with _opened(content) as image:
        if at_least:
            image.draft(None, (at_least, at_least))
        picture = rgb(image)
        return turned(picture, _orientation(image)) if upright else picture


def rgb(image: Image.Image) -> Image.Image:
    """On white where it is transparent."""
    image = _eight_bit(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def stored_size(content: bytes, *, upright: bool = False) -> tuple[int, int]:
    """Width and height, from the header alone."""
    with _opened(content) as image:
        return (image.height, image.width) if upright and _orientation(image) >= 5 else image.size


def verified_size(content: bytes) -> tuple[int, int]:
    """Width and height, once the whole file has been seen to decode."""
    with _opened(content) as image:
        size = image.size
        image.draft(None, (1, 1))  # a JPEG is then read in full, but rebuilt at an eighth of its size
        image.load()
        return size


def orientation(content: bytes) -> int:
    """The EXIF orientation, 1 to 8. It is 1 where it is missing or damaged."""
    with _opened(content) as image:
        return _orientation(image)


def turned(picture: Image.Image, orientation: int) -> Image.Image:
    return picture.transpose(TURNS[orientation]) if orientation in TURNS else picture


def fitted(size: Size, side: int) -> Size:
    """The size shrunk until its longer side is at most `side`."""
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def squash(content: bytes, side: int) -> np.ndarray:
    """side x side x 3, with Pillow's bilinear filter, as the protocols prescribe."""
    return np.asarray(decode(content).resize((side, side), Image.Resampling.BILINEAR))


def encode(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def read_grey(path: Path) -> np.ndarray:
    with within(path), _opened(read_file(path)) as image:
        return np.asarray(image.convert("L"))


def read_indices(path: Path) -> np.ndarray:
    with within(path):
        return decode_indices(read_file(path))


def decode_indices(content: bytes) -> np.ndarray:
    """A label image's own values, never passed through its palette."""
    with _opened(content) as image:
        if image.mode not in ("P", "L", "1", "I;16", "I"):
            raise WeaklocError(f"a label image is palette or grey, but this one is {image.mode}")
        indices = np.asarray(image)
        if indices.dtype != np.uint8 and not 0 <= indices.min() <= indices.max() <= 255:
            raise WeaklocError(f"a label image holds 0 to 255, but this one reaches {indices.max()}")
        return indices.astype(np.uint8, copy=False)


def encode_indices(indices: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(indices).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def resize_indices(indices: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(indices).resize(size, Image.Resampling.NEAREST))


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow always turns these itself
        return 1
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # damaged EXIF data fails in many ways, and viewers then show the stored pixels
        return 1
    return value if isinstance(value, int) and value in TURNS else 1


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's conversion would clip 16-bit and floating-point values instead of scaling them."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.nan_to_num(np.asarray(image, np.float32))
    white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
