"""Stored masks as an archive for the VOC evaluation server."""

from weakloc.data.packed import open_images
from weakloc.export.voc_archive import write_segmentation_archive
from weakloc.plan.jobs import Images, SubmissionJob
from weakloc.segmentation.masks import Masks


def submit(job: SubmissionJob) -> None:
    masks = Masks.load(job.masks)
    pack, rows = open_images(Images.parse(masks.header["images"]))
    pngs = ((pack.ids[row], masks.png(position)) for position, row in enumerate(rows))
    write_segmentation_archive(job.output, pngs, job.submission.year, job.submission.server_split)
