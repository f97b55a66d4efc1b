"""A pack's index. Each shard leaves its share in a receipt, and they are joined with only one in memory."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from weakloc import storage
from weakloc.atomic import atomic_path
from weakloc.data.records import Record

DTYPES = {"int64": "I64", "float64": "F64", "int32": "I32", "float32": "F32", "uint8": "U8", "bool": "BOOL"}


def annotations(records: Sequence[Record]) -> storage.Arrays:
    """A shard's share. Its `*_starts` are still each image's number of labels, boxes and so on."""
    boxes = [box for record in records for box in record.boxes]
    splits = defaultdict(list)
    for row, record in enumerate(records):
        for split in record.splits:
            splits[split].append(row)
    return {
        "ids": storage.encode_names([record.id for record in records]),
        "label_starts": np.array([len(record.labels) for record in records]),
        "labels": np.array([label for record in records for label in record.labels], np.int32),
        "unsure_starts": np.array([len(record.unsure) for record in records]),
        "unsure": np.array([label for record in records for label in record.unsure], np.int32),
        "keypoint_starts": np.array([len(record.keypoints) for record in records]),
        "keypoints": np.array([point for record in records for point in record.keypoints], np.float32).reshape(-1, 3),
        "box_starts": np.array([len(record.boxes) for record in records]),
        "boxes": np.array([box.corners for box in boxes], np.float64).reshape(-1, 4),
        "box_labels": np.array([box.label for box in boxes], np.int32),
        "box_flags": np.array([(b.difficult, b.truncated, b.occluded) for b in boxes], bool).reshape(-1, 3),
        **{f"split/{name}": np.array(rows, np.int64) for name, rows in splits.items()},
    }


def repeated_ids(receipts: Sequence[Path]) -> dict[str, int]:
    """Those that come more than once, and how often. Hashes find them in 8 bytes an image."""
    hashes = np.fromiter(map(hash, _ids(receipts)), np.int64)
    hashes.sort()
    suspects = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
    counts = Counter(id_ for id_ in _ids(receipts) if hash(id_) in suspects)
    return {id_: count for id_, count in counts.items() if count > 1}


def join(receipts: Sequence[Path], path: Path, header: storage.Header) -> None:
    """Write what `storage.save` would, piece by piece: the safetensors library takes only whole arrays."""
    lengths, empty = Counter[str](), {}
    for name, piece in _pieces(receipts):
        lengths[name] += len(piece)
        empty[name] = piece[:0].copy()
    entries, cursors, end = {}, {}, 0
    for name, like in sorted(empty.items(), key=lambda item: -item[1].itemsize):  # which keeps them aligned
        shape = [lengths[name], *like.shape[1:]]
        cursors[name], end = end, end + like.itemsize * int(np.prod(shape))
        entries[name] = {"dtype": DTYPES[like.dtype.name], "shape": shape, "data_offsets": [cursors[name], end]}
    metadata = {"weakloc": json.dumps({"format": "pack", "version": storage.VERSIONS["pack"], **header})}
    text = json.dumps({"__metadata__": metadata, **entries}).encode()
    text += b" " * (-len(text) % 8)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        start = file.write(len(text).to_bytes(8, "little") + text)
        for name, piece in _pieces(receipts):
            file.seek(start + cursors[name])
            cursors[name] += file.write(piece.astype(piece.dtype.newbyteorder("<")).tobytes())


def _ids(receipts: Sequence[Path]) -> Iterator[str]:
    return (id_ for receipt in receipts for id_ in storage.decode_names(storage.load(receipt, "pack")[0]["ids"]))


def _pieces(receipts: Sequence[Path]) -> Iterator[tuple[str, np.ndarray]]:
    """Each image's place becomes its shard, its offset, its length and its mask's length."""
    rows, totals = 0, Counter[str]()
    for number, receipt in enumerate(receipts):
        arrays, _ = storage.load(receipt, "pack")
        for name, array in arrays.items():
            if name.startswith("split/"):
                array = array + rows
            elif name.endswith("_starts"):
                array = totals[name] + np.cumsum(array if number else np.insert(array, 0, 0))
                totals[name] = int(array[-1])
            elif name == "places":
                array = np.insert(array, 0, number, axis=1)
            elif name == "ids":  # JSON lists, which become one
                array = np.insert(array[1:-1], 0, ord("," if number else "["))
            yield name, array
        rows += len(arrays["sizes"])
    yield "ids", np.frombuffer(b"]", np.uint8)
