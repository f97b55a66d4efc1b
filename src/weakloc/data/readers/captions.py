"""Concepts from COCO's captions: an image has one if a caption holds its phrase, and lacks it if none has its words."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, Field, PositiveInt

from weakloc.data.jsonfile import read_json, sole_file
from weakloc.data.own.coco import Image
from weakloc.data.readers.folders import shuffled
from weakloc.data.records import Listing, Record
from weakloc.errors import raise_all
from weakloc.plan.strict import Strict

FILLERS = {"a", "an", "the", "in", "on", "of", "at", "with", "from", "out", "and", "to"}


class Options(Strict):
    phrases: list[str] = Field(min_length=1)
    negatives: PositiveInt = 10_000  # in each split, drawn at random from the images with no concept


class Caption(BaseModel):
    image_id: int | str
    caption: str


class Document(BaseModel):
    images: list[Image]
    annotations: list[Caption]


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    root, phrases, records = folders["coco"], list(map(_plain, options.phrases)), []
    for split, name in (("train", "train"), ("test", "val")):
        document = read_json(path := sole_file(root, f"captions_{name}*.json"), Document, "a list of COCO captions")
        said: dict[int | str, str] = defaultdict(str)
        for one in document.annotations:
            said[one.image_id] += f"{_plain(one.caption)}."
        found = {}
        for image in document.images:
            words, id_ = (
                set(said[image.id].split()) - FILLERS,
                f"{path.stem.removeprefix('captions_')}/{image.file_name}",
            )
            labels = tuple(k for k, phrase in enumerate(phrases) if phrase in said[image.id])
            unsure = tuple(k for k, phrase in enumerate(phrases) if k not in labels and words & set(phrase.split()))
            found[id_] = Record(id_, root / id_, labels, (split,), unsure=unsure)
        met = {label for record in found.values() for label in record.labels}
        raise_all(
            str(path),
            [
                f"no caption holds '{phrase}'"
                for k, phrase in enumerate(options.phrases)
                if k not in met and split == "train"
            ],
        )
        drawn = set(shuffled([id_ for id_, record in found.items() if not record.labels], 0)[: options.negatives])
        records += [record for id_, record in found.items() if record.labels or id_ in drawn]
    return Listing(options.phrases, records)


def _plain(text: str) -> str:
    """Its words in lower case, with a space around each."""
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
