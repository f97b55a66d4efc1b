"""Files as they really come load as the picture that they show."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from weakloc.data import images
from weakloc.errors import WeaklocError

ORANGE = (200, 100, 50)


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def flat(mode, colour):
    return Image.new(mode, (16, 8), colour)


def with_orientation(image, orientation, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(image, kind, exif=exif)


@pytest.mark.parametrize(
    ("image", "kind", "shown"),
    [
        (flat("L", 77), "JPEG", (77, 77, 77)),
        (flat("CMYK", (55, 155, 205, 0)), "JPEG", ORANGE),
        (flat("CMYK", (0, 0, 0, 255)), "JPEG", (0, 0, 0)),
        (flat("RGBA", (*ORANGE, 255)), "PNG", ORANGE),
        (flat("RGBA", (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (flat("LA", (0, 51)), "PNG", (204, 204, 204)),
        (flat("RGB", ORANGE).quantize(), "PNG", ORANGE),
        (flat("RGB", ORANGE).quantize(), "GIF", ORANGE),
        (flat("RGB", ORANGE), "BMP", ORANGE),
        (flat("1", 1), "PNG", (255, 255, 255)),
        (flat("I;16", 77 * 257), "PNG", (77, 77, 77)),
        (flat("I;16", 77 * 257), "TIFF", (77, 77, 77)),
        (flat("I;16", 77 * 257), "PPM", (77, 77, 77)),
        (flat("F", 0.2), "TIFF", (51, 51, 51)),
    ],
)
def test_every_mode_shows_its_colour(image, kind, shown):
    content = saved(image, kind)
    assert images.verified_size(content) == (16, 8)
    assert np.abs(images.squash(content, 4).astype(int) - shown).max() <= 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_only_on_request(orientation):
    pixels = np.random.default_rng(0).integers(256, size=(3, 5, 3), dtype=np.uint8)
    content = with_orientation(Image.fromarray(pixels), orientation, "PNG")
    seen = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert np.array_equal(images.decode(content), pixels)
    assert np.array_equal(images.decode(content, upright=True), seen)
    assert (images.stored_size(content), images.stored_size(content, upright=True)) == ((5, 3), seen.size)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")  # pytest undoes our own filter
@pytest.mark.parametrize("exif", [b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x12", b"Exif\0\0nonsense"])
def test_damaged_exif_data_is_passed_over(exif):
    assert images.decode(saved(flat("RGB", ORANGE), "JPEG", exif=exif), upright=True).size == (16, 8)


def test_a_large_jpeg_is_decoded_at_a_fraction_of_its_size():
    content = with_orientation(Image.new("RGB", (1600, 1200), ORANGE), 6)
    assert images.decode(content, upright=True, at_least=224).size == (300, 400)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_truncated_file_is_refused(kind):
    content = saved(Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)), kind)
    with pytest.raises(WeaklocError, match="truncated"):
        images.verified_size(content[: len(content) * 9 // 10])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_an_oversized_image_is_refused_from_its_header(side):
    content = saved(flat("L", 0), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    with pytest.raises(WeaklocError, match="more than 250 megapixels"):
        images.decode(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not an image"), (saved(flat("L", 0), "EPS"), "not an image"), (b"\0\0\0\x18ftypheic\0\0\0\0", "as JPEG")],
)
def test_other_files_are_refused(content, cause):
    with pytest.raises(WeaklocError, match=cause):
        images.decode(content)


def test_palette_and_grey_masks_read_the_same_and_colour_masks_are_refused():
    values = np.array([[0, 15, 255]], np.uint8)
    palette = Image.fromarray(values)
    palette.putpalette(bytes(reversed(range(256))) * 3)
    for image in (palette, Image.fromarray(values), Image.fromarray(values.astype(np.uint16))):
        assert images.decode_indices(saved(image, "PNG")).tolist() == [[0, 15, 255]]
    with pytest.raises(WeaklocError, match="this one is RGB"):
        images.decode_indices(saved(palette.convert("RGB"), "PNG"))
