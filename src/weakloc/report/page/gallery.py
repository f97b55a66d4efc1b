"""A table's rows on the same images, with each row's outcome, so that each kind of failure can be browsed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weakloc.atomic import write_bytes
from weakloc.data.images import squash
from weakloc.data.packed import Pack, open_images
from weakloc.localization.maps import Maps
from weakloc.metrics.boxes import BoxKind
from weakloc.metrics.names import HEADINGS
from weakloc.metrics.protocols import protocol_named
from weakloc.metrics.scores import Scores
from weakloc.plan.jobs import GalleryJob, TableRow
from weakloc.report import style
from weakloc.report.page.render import write_page
from weakloc.report.truth import true_boxes

TILE = 176
RANDOM_IMAGES = 24
EXAMPLES = 3  # at least, of each row's each outcome
OUTCOMES = ["Correct", *(HEADINGS[f"miss_{kind.name.lower()}"] for kind in list(BoxKind)[1:]), HEADINGS["miss_class"]]


def build(job: GalleryJob) -> None:
    folder = job.output.parent
    for old in folder.glob("*.jpg"):
        old.unlink()
    groups = [group for rows in style.by_dataset(job.rows).values() for group in _group(rows, folder)]
    write_page(job.output, "gallery.html", job.scale, title=job.title, groups=groups, outcomes=OUTCOMES)


def _group(rows: list[TableRow], folder: Path) -> Iterator[dict[str, Any]]:
    """One dataset's part of the page, if it has boxes. The tiles of an image are one picture."""
    rows = [row for row in rows if row.images == rows[0].images]
    scored = [Scores.load(row.scores[0]).outcomes for row in rows]
    if "box" not in scored[0]:
        return
    pack, _ = open_images(rows[0].images)
    outcomes = np.array([np.where(one.get("rank", 0) > 0, len(OUTCOMES) - 1, one["kind"]) for one in scored])
    picked = _picked(outcomes)
    photos = [squash(pack.content(scored[0]["row"][at]), TILE)[..., ::-1] for at in picked]
    strips = [[photo] for photo in photos]
    for row, found in zip(rows, scored, strict=True):
        maps = Maps.load(row.maps[0])
        for strip, at in zip(strips, picked, strict=True):
            strip.append(_tile(strip[0], pack, row, maps, {name: values[at] for name, values in found.items()}))
    images = []
    for place, (at, strip) in enumerate(zip(picked, strips, strict=True)):
        write_bytes(
            path := folder / f"{rows[0].dataset}-{at}.jpg",
            cv2.imencode(".jpg", np.hstack(strip), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes(),
        )
        images.append(
            {
                "file": path.name,
                "id": pack.ids[scored[0]["row"][at]],
                "label": pack.classes[scored[0]["label"][at]],
                "random": place < RANDOM_IMAGES,
                "outcomes": outcomes[:, at].tolist(),
                "ious": [found["iou"][at] for found in scored],
            }
        )
    counts = [np.bincount(line, minlength=len(OUTCOMES)).tolist() for line in outcomes]
    yield {"data": rows[0].data, "names": list(map(style.row_name, rows)), "images": images, "counts": counts}


def _picked(outcomes: np.ndarray) -> list[int]:
    """A random sample; then, in the same random order, what each row's rarer outcomes still lack."""
    order = np.random.default_rng(0).permutation(outcomes.shape[1])
    rarer = [order[line[order] == outcome][:EXAMPLES] for line in outcomes for outcome in np.unique(line)]
    return list(dict.fromkeys(np.concatenate([order[:RANDOM_IMAGES], *rarer]).tolist()))


def _tile(photo: np.ndarray, pack: Pack, row: TableRow, maps: Maps, found: dict[str, Any]) -> np.ndarray:
    """In OpenCV's order of colours."""
    protocol, frame = protocol_named(row.scoring.protocol), row.scoring.frame
    scores = cv2.resize(protocol.normalize(maps.of(found["position"], found["label"]), frame), (TILE, TILE))
    heat = cv2.applyColorMap((scores * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
    tile = (0.5 * heat + 0.5 * photo.mean(2, keepdims=True)).astype(np.uint8)
    boxes = [
        *((box, style.TRUE_BOX) for box in true_boxes(pack, row.scoring, found)),
        (found["box"], style.PREDICTED_BOX),
    ]
    for box, colour in boxes:
        x0, y0, x1, y1 = np.minimum(box * TILE // frame, TILE - 1).tolist()
        cv2.rectangle(tile, (x0, y0), (x1, y1), tuple(bytes.fromhex(colour[1:])[::-1]), 2)
    return tile
