"""Checks a dataset and packs it: the images' original bytes in a few shards, and one index."""

import json
import logging
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.atomic import atomic_path, write_text
from weakloc.data import images, sources
from weakloc.data.packed import INDEX, SHARD
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError, raise_all, within
from weakloc.parallel import ordered_map
from weakloc.plan import layout
from weakloc.plan.data_jobs import PackJob
from weakloc.plan.dataset_schema import Dataset
from weakloc.plan.plugins import READERS
from weakloc.progress import progress

log = logging.getLogger(__name__)
SHARD_IMAGES = 4096


def pack(job: PackJob) -> None:
    folder, dataset = job.output.parent, job.dataset
    staging = folder.with_name(f".{folder.name}.{job.identity}.tmp")
    with sources.opened(job, staging.with_suffix(".unpacked.tmp")) as folders:
        listing = READERS.load(dataset.reader).read(folders, READERS.options(dataset.reader).parse(dataset.options))
        _check_counts(listing, dataset, ", ".join(dict.fromkeys(str(s.path) for s in job.sources.values())))
        write_pack(listing, staging, dataset.title, job.identity)
    write_text(job.origin, json.dumps({"checksums": {key: s.checksum for key, s in job.sources.items()}}, indent=1))
    layout.clear_stamps(folder)
    shutil.rmtree(folder, ignore_errors=True)
    staging.rename(folder)
    layout.put_stamp(job.output)
    log.info("Packed %d images of %s", len(listing.records), dataset.title)


def write_pack(listing: Listing, folder: Path, title: str, identity: str) -> None:
    records = listing.records
    raise_all(title, [f"{id_} is listed {n} times" for id_, n in Counter(r.id for r in records).items() if n > 1])
    # Per image: width, height, shard, offset, the image's bytes, the mask's bytes.
    places = np.zeros((len(records), 6), np.int64)
    problems: list[str] = []
    with progress(label=f"Packing {title}", total=len(records)) as bar:
        for shard, start in enumerate(range(0, len(records), SHARD_IMAGES)):
            with atomic_path(folder / SHARD.format(shard)) as path, path.open("wb") as file:
                for row, loaded in enumerate(ordered_map(_load, records[start : start + SHARD_IMAGES]), start):
                    if isinstance(loaded, str):
                        problems.append(loaded)
                    else:
                        size, image, mask = loaded
                        places[row] = (*size, shard, file.tell(), file.write(image), file.write(mask))
                    bar.update()
    if problems:
        shutil.rmtree(folder)
        raise_all(f"{title} has bad files", problems)
    sizes = places[:, :2].astype(np.int32)
    arrays: storage.Arrays = {**_annotations(records, sizes), "sizes": sizes, "places": places[:, 2:]}
    header = {"title": title, "identity": identity, "classes": listing.classes}
    storage.save(
        folder / INDEX, "pack", arrays, header | {"mask_kind": listing.mask_kind, "far_corner": listing.far_corner}
    )


def _check_counts(listing: Listing, dataset: Dataset, where: str) -> None:
    found = Counter(split for record in listing.records for split in record.splits) + Counter(
        classes=len(listing.classes)
    )
    problems = [
        f"expected {count:,} {name if name == 'classes' else f'{name} images'}, found {found[name]:,}"
        for name, count in dataset.counts.items()
        if found[name] != count
    ]
    raise_all(f"{where} is not {dataset.title}", problems)


def _load(record: Record) -> tuple[tuple[int, int], bytes, bytes] | str:
    """The image's size, its bytes and its mask as a PNG; or what is wrong with it."""
    try:
        with within(record.image):
            content = record.image.read_bytes()
            width, height = images.verified_size(content)
            for x0, y0, x1, y1 in (box.corners for box in record.boxes):
                if min(x1, width) <= max(x0, 0) or min(y1, height) <= max(y0, 0):
                    raise WeaklocError(f"its box {(x0, y0, x1, y1)} is empty, or outside its {width} x {height} pixels")
        mask = record.mask() if record.mask else None
        if mask is not None and mask.shape != (height, width):
            raise WeaklocError(
                f"{record.image} is {width} x {height}, but its mask is {mask.shape[1]} x {mask.shape[0]}"
            )
        return (width, height), content, b"" if mask is None else images.encode_indices(mask)
    except OSError as error:
        return f"{error.filename}: {error.strerror}"
    except WeaklocError as error:
        return str(error)


def _annotations(records: Sequence[Record], sizes: np.ndarray) -> storage.Arrays:
    boxes = [box for record in records for box in record.boxes]
    box_counts = [len(record.boxes) for record in records]
    corners = np.array([box.corners for box in boxes], np.float64).reshape(-1, 4)
    splits = defaultdict(list)
    for row, record in enumerate(records):
        for split in record.splits:
            splits[split].append(row)
    return {
        "ids": storage.encode_names([record.id for record in records]),
        "label_starts": np.cumsum([0, *(len(record.labels) for record in records)]),
        "labels": np.array([label for record in records for label in record.labels], np.int32),
        "box_starts": np.cumsum([0, *box_counts]),
        "boxes": corners.clip(0, np.tile(sizes.repeat(box_counts, 0), 2)),
        "box_labels": np.array([box.label for box in boxes], np.int32),
        "box_flags": np.array([(b.difficult, b.truncated, b.occluded) for b in boxes], bool).reshape(-1, 3),
        **{f"split/{name}": np.array(rows, np.int64) for name, rows in splits.items()},
    }
