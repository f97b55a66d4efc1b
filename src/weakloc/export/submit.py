"""Stored masks or maps as the file that an evaluation server takes. No label is looked at."""

from collections.abc import Iterator

import numpy as np

from weakloc import storage
from weakloc.atomic import write_text
from weakloc.data.packed import Pack, open_images
from weakloc.errors import WeaklocError
from weakloc.export.voc_archive import write_main_archive, write_segmentation_archive
from weakloc.localization.detections import Detections
from weakloc.localization.guesses import guesses
from weakloc.localization.maps import Maps
from weakloc.parallel import ordered_map
from weakloc.plan.jobs import Images, SubmissionJob
from weakloc.progress import progress
from weakloc.segmentation.masks import Masks

Files = Iterator[tuple[str, list[str]]]


def submit(job: SubmissionJob) -> None:
    wanted = job.submission
    stored = Masks.load(job.source) if wanted.task == "segmentation" else Maps.load(job.source)
    pack, rows = open_images(Images.parse(stored.header["images"]))
    ids = [pack.ids[row] for row in rows]
    if isinstance(stored, Masks):
        pngs = ((id_, stored.png(position, wanted.crf)) for position, id_ in enumerate(ids))
        write_segmentation_archive(job.output, pngs, wanted.year, wanted.server_split)
    elif stored.logits is None or not np.isfinite(stored.logits).all():
        raise WeaklocError(f"{stored.header['run']['name']} gave no finite class scores, which {wanted.task} needs")
    elif wanted.task == "localization":
        write_text(job.output, "".join(_localization(stored, pack, ids, job)))
    elif job.scores:
        found = Detections.of(stored, pack, storage.load_header(job.scores, "scores")["threshold"])
        write_main_archive(job.output, "det", _detection(found, pack, ids), wanted.year, wanted.server_split)
    else:
        write_main_archive(
            job.output, "cls", _classification(stored.logits, pack, ids), wanted.year, wanted.server_split
        )


def _classification(logits: np.ndarray, pack: Pack, ids: list[str]) -> Files:
    for name, column in zip(pack.classes, logits.T, strict=True):
        yield name, [f"{id_} {logit:.9g}" for id_, logit in zip(ids, column, strict=True)]


def _detection(found: Detections, pack: Pack, ids: list[str]) -> Files:
    for label, name in enumerate(pack.classes):
        boxes = zip(*found.of_class(label), strict=True)
        yield name, [f"{ids[at]} {score:.17g} {x0 + 1} {y0 + 1} {x1} {y1}" for at, score, (x0, y0, x1, y1) in boxes]


def _localization(maps: Maps, pack: Pack, ids: list[str], job: SubmissionJob) -> Iterator[str]:
    if not (numbers := pack.notes.get("devkit_ids")):
        raise WeaklocError(f"{pack.title} was packed without ILSVRC's devkit, whose class numbers the server wants")

    def line(position: int) -> str:
        made = guesses(maps, position, pack.size(maps.rows[position]), job.scoring)
        return " ".join(f"{numbers[label]} {x0} {y0} {x1 - 1} {y1 - 1}" for label, (x0, y0, x1, y1) in made) + "\n"

    order = sorted(range(len(ids)), key=ids.__getitem__)
    yield from progress(ordered_map(line, order), label="Making boxes", total=len(ids))
