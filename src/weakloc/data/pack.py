"""Checks a dataset and packs it: the images' original bytes in a few shards, and one index."""

import hashlib
import json
import logging
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.atomic import atomic_path, write_text
from weakloc.data import index, sources
from weakloc.data.packed import INDEX, SHARD
from weakloc.data.prepare import prepare
from weakloc.data.records import Listing, Record
from weakloc.errors import MOST_LISTED, WeaklocError, raise_all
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
    origin = sources.origin(job)
    # What an interrupted job unpacked and packed stays here for the next.
    scratch = folder.with_name(f".{folder.name}.tmp")
    for abandoned in set(scratch.glob("*")) - {scratch / job.identity}:
        shutil.rmtree(abandoned)
    staging = scratch / job.identity / "pack"
    try:
        folders = sources.open_parts(job, staging.with_name("unpacked"))
        listing = READERS.load(dataset.reader).read(folders, READERS.options(dataset.reader).parse(dataset.options))
        _check_splits(listing, dataset, ", ".join(dict.fromkeys(str(s.path) for s in job.sources.values())))
        write_pack(listing, staging, dataset.title, job.identity)
    except WeaklocError:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    write_text(job.origin, json.dumps(origin, indent=1))
    layout.clear_stamps(folder)
    shutil.rmtree(folder, ignore_errors=True)
    staging.rename(folder)
    layout.put_stamp(job.output)
    shutil.rmtree(scratch)
    log.info("Packed %d images of %s", len(listing.records), dataset.title)


def write_pack(listing: Listing, folder: Path, title: str, identity: str) -> None:
    """A second call with the same identity keeps the shards that an interrupted one finished."""
    records = listing.records
    if not records:
        raise WeaklocError(f"{title} has no images")
    shards, problems = [], []
    with progress(label=f"Packing {title}", total=len(records)) as bar:
        for number, start in enumerate(range(0, len(records), SHARD_IMAGES)):
            share = records[start : start + SHARD_IMAGES]
            path = folder / SHARD.format(number)
            receipt = path.with_suffix(f".{_fingerprint(identity, share)}.done")
            if receipt.exists() and path.exists():
                bar.update(len(share))
            else:
                for outdated in folder.glob(f"*{path.stem}.*"):
                    outdated.unlink()
                problems += _write_shard(listing, share, path, receipt, bar.update)
            shards.append(receipt)
    if not problems:
        problems = [f"{id_} is listed {count} times" for id_, count in index.repeated_ids(shards).items()]
    if problems:
        shutil.rmtree(folder)
        raise_all(f"{title} has bad files", problems)
    if remarks := [remark for receipt in shards for remark in storage.load_header(receipt, "pack")["remarks"]]:
        log.warning(
            "The boxes of %d images were scaled to fit:\n  %s", len(remarks), "\n  ".join(remarks[:MOST_LISTED])
        )
    header = {"title": title, "identity": identity, "classes": listing.classes, "notes": listing.notes}
    index.join(shards, folder / INDEX, header | {"mask_kind": listing.mask_kind, "far_corner": listing.far_corner})
    for receipt in shards:
        receipt.unlink()


def _check_splits(listing: Listing, dataset: Dataset, where: str) -> None:
    found, leaks = Counter(classes=len(listing.classes)), []
    pairs = dataset.disjoint_pairs()
    for record in progress(listing.records, label=f"Listing {dataset.title}"):
        found.update(record.splits)
        leaks += [f"{record.id} is in both {a} and {b}" for a, b in pairs if a in record.splits and b in record.splits]
    dataset.check_counts({name: found[name] for name in dataset.counts}, where)
    raise_all(f"{where}: images that are scored would be trained on", leaks)


def _fingerprint(identity: str, records: Sequence[Record]) -> str:
    return hashlib.sha256(json.dumps([identity, *(record.id for record in records)]).encode()).hexdigest()[:12]


def _write_shard(
    listing: Listing, records: Sequence[Record], path: Path, receipt: Path, advance: Callable[[], object]
) -> list[str]:
    """Returns the problems. If there are none, the receipt holds this shard's share of the index."""
    kept, sizes, problems, remarks, previous = [], [], [], [], b""
    places: list[tuple[int, ...]] = []
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        for ready in ordered_map(partial(prepare, listing), records):
            if isinstance(ready, str):
                problems.append(ready)
            else:
                kept.append(ready.record)
                sizes.append(ready.size)
                repeated = ready.image == previous and not ready.mask  # as for several questions about one photo
                places.append(places[-1] if repeated else (file.tell(), *map(file.write, (ready.image, ready.mask))))
                previous = b"" if ready.mask else ready.image
                remarks += [f"{ready.record.id}: {ready.remark}"] if ready.remark else []
            advance()
    if not problems:
        arrays = index.annotations(kept)
        arrays["sizes"], arrays["places"] = np.array(sizes, np.int32), np.array(places, np.int64)
        storage.save(receipt, "pack", arrays, {"remarks": remarks})
    return problems
