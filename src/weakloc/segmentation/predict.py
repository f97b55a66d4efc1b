"""From stored segments to masks at each image's own size. Needs no model, no torch and no label."""

import cv2
import numpy as np

from weakloc.data import images
from weakloc.data.packed import open_images
from weakloc.data.records import VOID
from weakloc.errors import WeaklocError
from weakloc.export.indexed_png import encode_mask
from weakloc.localization.maps import Maps
from weakloc.parallel import ordered_map
from weakloc.plan.jobs import MasksJob
from weakloc.progress import progress
from weakloc.segmentation.crf import dense_crf
from weakloc.segmentation.masks import Masks


def predict(job: MasksJob) -> None:
    segments = Maps.load(job.segments)
    pack, rows = open_images(job.images)
    if len(pack.classes) >= VOID:
        raise WeaklocError(f"a mask holds {VOID - 1} classes at most, and {pack.title} has {len(pack.classes)}")

    def masks(position: int) -> tuple[list[bytes], bool]:
        classes, coarse = segments.at(position)
        image = np.asarray(images.decode(pack.content(rows[position])))
        if not np.isfinite(coarse).all():
            return [encode_mask(np.zeros(image.shape[:2], np.uint8))] * 2, True
        fine = np.stack([cv2.resize(one.astype(np.float32), image.shape[1::-1]) for one in coarse])
        refined = dense_crf(image, fine, job.scoring.crf)
        return [encode_mask(classes[probabilities.argmax(0)]) for probabilities in (refined, fine)], False

    made = list(progress(ordered_map(masks, range(len(rows))), label="Making masks", total=len(rows)))
    header = segments.header | {"scoring": job.scoring.model_dump()}
    Masks.of([png for pngs, _ in made for png in pngs], [faulty for _, faulty in made], header).save(job.output)
