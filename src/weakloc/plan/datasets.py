"""The jobs that lead to a packed dataset, and its identity."""

import json
import os
from pathlib import Path

from weakloc.errors import WeaklocError
from weakloc.plan import layout
from weakloc.plan.contents import checksum
from weakloc.plan.data_jobs import DownloadJob, GenerateJob, PackJob, Source
from weakloc.plan.dataset_schema import Dataset, Part
from weakloc.plan.fields import Scale
from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.job import Job
from weakloc.plan.plugins import GENERATORS

VARIABLE = "WEAKLOC_DATASETS"


def plan_pack(name: str, dataset: Dataset, scale: Scale) -> tuple[PackJob, list[Job]]:
    """The job that packs a dataset, and those that supply its archives."""
    origin = layout.origin_file(scale, name)
    suppliers: list[Job] = []
    sources = {}
    if dataset.generate is not None:
        made = digest(dataset.generate, GENERATORS.code(dataset.reader))
        path = layout.ARCHIVES / "generated" / f"{dataset.reader}-{made}.tgz"
        suppliers.append(GenerateJob(output=path, generator=dataset.reader, options=dataset.generate))
        sources = dict.fromkeys(dataset.parts, Source(kind="archive", path=path, checksum=made))
    else:
        used = json.loads(origin.read_bytes())["checksums"] if origin.exists() else {}
        for key, part in dataset.parts.items():
            pinned = part.archive.sha256
            if (copy := _users_copy(part)) is not None:
                sources[key] = Source(kind="folder" if copy.is_dir() else "archive", path=copy, checksum=checksum(copy))
            elif used.get(key, pinned) != pinned:
                # Leaving the variable unset must not turn into a download and a new training.
                sources[key] = Source(kind="absent", checksum=used[key])
            else:
                path = layout.ARCHIVES / "downloaded" / pinned[:12] / part.archive.name
                suppliers.append(DownloadJob(output=path, archive=part.archive))
                sources[key] = Source(kind="archive", path=path, checksum=pinned)

    checksums = {key: source.checksum for key, source in sources.items()}
    identity = digest(checksums, dataset.reader, dataset.options, dataset.counts, REVISIONS["pack"])
    job = PackJob(
        output=layout.stamp(layout.pack_folder(scale, name), identity),
        inputs=[supplier.output for supplier in suppliers],
        identity=identity,
        dataset=dataset,
        sources=sources,
        origin=origin,
    )
    return job, suppliers


def _users_copy(part: Part) -> Path | None:
    if not os.environ.get(VARIABLE):
        return None
    root = Path(os.environ[VARIABLE]).expanduser()
    if not root.is_dir():
        raise WeaklocError(f"{VARIABLE} is {root}, which is not a folder")
    return next((path for path in (root / part.folder, root / part.archive.name) if path.exists()), None)
