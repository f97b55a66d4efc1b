"""One PNG of a VOC segmentation entry. The server reads its indices, and never its colours."""

import io
from typing import IO

import numpy as np
from PIL import Image

from weakloc.data.readers.voc import CLASSES
from weakloc.data.records import VOID
from weakloc.export.check.reference import Size
from weakloc.export.check.report import Report
from weakloc.export.indexed_png import PALETTE

MOST_BYTES, MOST_PIXELS = 2**26, 2**25  # no VOC image is larger than 500 x 500
BIT_DEPTH = 24  # its offset in a PNG


def check_mask(file: IO[bytes], name: str, expected: Size | None, report: Report) -> Size | None:
    """Gives its size, if it can be read."""
    content = file.read(MOST_BYTES)
    try:
        with Image.open(io.BytesIO(content), formats=["PNG"]) as image:
            if len(content) == MOST_BYTES or image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            image.verify()  # the checksums, which decoding skips
        with Image.open(io.BytesIO(content)) as image:
            values, mode, size, palette = np.asarray(image), image.mode, image.size, image.getpalette()
    except Image.DecompressionBombError:
        report.problem("These masks are far larger than any VOC image", name)
        return None
    except (OSError, SyntaxError, ValueError):
        report.problem("These files are damaged, or are not PNGs whatever their names say", name)
        return None

    if expected and size != expected:
        where = f"{name} is {size[0]} x {size[1]}, and its image {expected[0]} x {expected[1]}"
        report.problem("A mask must have exactly the size of its image. Resize it with nearest neighbours", where)
    if mode not in ("P", "L"):
        report.problem("A mask must be an indexed PNG of class numbers, not a colour picture", f"{name} is {mode}")
        return size
    if mode == "L":
        report.warn("These masks are grey. Their values can be read, but the format asks for indexed PNGs", name)
    elif content[BIT_DEPTH] != 8:
        report.warn("These masks have fewer than 8 bits a pixel. Save them with all 256 colours of the palette", name)

    used = np.flatnonzero(np.bincount(values.ravel()))
    if used[-1] == VOID:
        report.problem("255, the void label, is not allowed in results. Give those pixels a class, or 0", name)
    if len(beyond := used[(used > len(CLASSES)) & (used != VOID)]):
        report.problem("Labels run from 0, the background, to 20", f"{name} has {beyond[-1]}")
    if palette is not None:
        _check_palette(np.array(palette, int).reshape(-1, 3), used, name, report)
    return size


def _check_palette(palette: np.ndarray, used: np.ndarray, name: str, report: Report) -> None:
    if used[-1] >= len(palette):
        report.problem("These masks use indices that their palette lacks", name)
    elif (palette[used] == used[:, None]).all() and used[-1] > 0:
        report.warn("These masks have a grey palette. Their indices can be read, but the format asks for VOC's", name)
    elif len(wrong := used[(palette[used] != PALETTE[used]).any(1)]):
        report.problem(
            "The palette is not VOC's. If it was chosen to fit a colour picture, the indices are not class numbers, "
            "and the score will be near zero. Save the class numbers themselves, with VOC's palette",
            f"{name} shows index {wrong[0]} as {tuple(palette[wrong[0]].tolist())}",
        )
