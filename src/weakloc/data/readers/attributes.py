"""SUN Attribute (Patterson and Hays, 2012). Of three votes, two make a label, and one leaves it unsure."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from weakloc.data import matlab
from weakloc.data.readers.folders import dealt
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError
from weakloc.plan.fields import Share
from weakloc.plan.strict import Strict


class Options(Strict):
    test_share: Share = 0.1  # drawn at random
    seed: int = 0


def read(folders: Mapping[str, Path], options: Options) -> Listing:
    root = folders["labels"]
    with matlab.variable(root / "images.mat", "images") as names:
        ids = [str(name) for name in names]
    with matlab.variable(root / "attributes.mat", "attributes") as names:
        classes = [str(name) for name in names]
    with matlab.variable(root / "attributeLabels_continuous.mat", "labels_cv") as shares:
        votes = np.rint(3 * shares)
    if votes.shape != (len(ids), len(classes)):
        raise WeaklocError(f"{root}: {len(ids)} images and {len(classes)} attributes, but labels of {votes.shape}")
    records = [
        Record(
            id_,
            folders["images"] / id_,
            tuple(np.flatnonzero(its >= 2).tolist()),
            (split,),
            unsure=tuple(np.flatnonzero(its == 1).tolist()),
        )
        for (id_, split), its in zip(dealt(ids, options.test_share, options.seed), votes, strict=True)
    ]
    return Listing(classes, records)
