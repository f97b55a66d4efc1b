"""The jobs that lead to a packed dataset, and its identity."""

import json
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from weakloc.errors import Unavailable, WeaklocError
from weakloc.plan import layout
from weakloc.plan.contents import checksum
from weakloc.plan.data_jobs import DownloadJob, GenerateJob, PackJob, Source
from weakloc.plan.dataset_schema import Archive, Dataset, Part
from weakloc.plan.fields import Scale
from weakloc.plan.identity import REVISIONS, digest
from weakloc.plan.job import Job
from weakloc.plan.plugins import GENERATORS, READERS

VARIABLE = "WEAKLOC_DATASETS"
Identify = Callable[[Path, str], str]


def plan_pack(
    name: str, dataset: Dataset, scale: Scale, identify: Identify | None = None, derived: dict[str, Job] | None = None
) -> tuple[PackJob, list[Job]]:
    """The job that packs a dataset, and those that supply its parts. `derived` has the job of each derived part.

    Datasets have folders in common, so a plan passes them all the same `identify = functools.cache(checksum)`.
    """
    name = dataset.shares or name
    origin = layout.origin_file(scale, name)
    if dataset.generate is not None:
        made = digest(dataset.generate, GENERATORS.code(dataset.reader))
        path = layout.ARCHIVES / "generated" / f"{dataset.reader}-{made}.tgz"
        suppliers: list[Job] = [GenerateJob(output=path, generator=dataset.reader, options=dataset.generate)]
        sources = dict.fromkeys(dataset.parts, Source(kind="generated", path=path, checksum=made))
    else:
        copies = users_copies(dataset)
        if scale == "paper":
            _refuse_subsets(dataset, copies)
        sources, suppliers = _real_sources(dataset, copies, origin, identify or cache(checksum))
    for key, supplier in (derived or {}).items():
        path = supplier.output.parent if isinstance(supplier, PackJob) else supplier.output
        sources[key] = Source(kind="derived", path=path, checksum=digest(supplier.output.name))
        suppliers.append(supplier)

    checksums = {key: source.checksum for key, source in sources.items()}
    # A reader that has no files, or only our own, makes the pictures itself. So its code is part of the data.
    code = [READERS.code(dataset.reader)] if dataset.derived or not dataset.parts else []
    identity = digest(checksums, dataset.reader, dataset.options, dataset.counts, REVISIONS["pack"], *code)
    job = PackJob(
        output=layout.stamp(layout.pack_folder(scale, name), identity),
        inputs=[supplier.output for supplier in suppliers],
        identity=identity,
        dataset=dataset,
        sources=sources,
        origin=origin,
    )
    return job, suppliers


def users_copies(dataset: Dataset) -> dict[str, Path]:
    if not os.environ.get(VARIABLE):
        return {}
    root = Path(os.environ[VARIABLE]).expanduser()
    if not root.is_dir():
        raise WeaklocError(f"{VARIABLE} is {root}, which is not a folder")
    return {key: copy for key, part in dataset.published.items() if (copy := part.copy_in(root))}


def pinned(archive: Archive) -> str:
    """What identifies the published file. Where no checksum is known, that is only its name."""
    return archive.pins[0][1] if archive.pins else digest(archive.name)


def where_to_put() -> str:
    root = os.environ.get(VARIABLE)
    return f"into {root}, the folder that {VARIABLE} names" if root else f"into a folder, and name that in {VARIABLE}"


def advice(parts: Iterable[Part]) -> str:
    """Which files to get, from where, and where to put them."""
    names: dict[str, list[str]] = {}
    for part in parts:
        name = part.archive.name + (f" (unpack it to {part.unpacked_at[0]})" if part.needs_extractor else "")
        names.setdefault(part.archive.by_hand or ", or ".join(part.archive.urls) or "its publisher", []).append(name)
    lines = [f"  Get {', '.join(dict.fromkeys(files))} from {source}" for source, files in names.items()]
    return "\n".join([*lines, f"  Put {'them' if sum(map(len, names.values())) > 1 else 'it'} {where_to_put()}"])


def _refuse_subsets(dataset: Dataset, copies: dict[str, Path]) -> None:
    """Before anything is hashed or fetched. Packing counts again, in full, and also inside archives."""
    folders = {key: path for key, path in copies.items() if path.is_dir()}
    if folders and (census := getattr(READERS.load(dataset.reader), "census", None)):
        found = census(folders, READERS.options(dataset.reader).parse(dataset.options))
        dataset.check_counts(found, os.path.commonpath(list(folders.values())))


def _real_sources(
    dataset: Dataset, copies: dict[str, Path], origin: Path, identify: Identify
) -> tuple[dict[str, Source], list[Job]]:
    used = json.loads(origin.read_bytes())["checksums"] if origin.exists() else {}
    known = copies.keys() | used.keys()
    if missing := [part for key, part in dataset.published.items() if key not in known and not part.archive.urls]:
        raise Unavailable(f"{dataset.title} cannot be downloaded for you.\n{advice(missing)}")
    sources: dict[str, Source] = {}
    for key, path in dataset.own.items():
        if path.is_dir():
            sources[key] = Source(kind="folder", path=path, checksum=identify(path, "sha256"))
        elif path.exists():
            both = digest(identify(path, "sha256"), identify(path.parent, "sha256"))
            sources[key] = Source(kind="file", path=path, checksum=both)
        elif key in used:
            sources[key] = Source(kind="absent", checksum=used[key])
        else:
            raise Unavailable(f"{dataset.title}: there is no {path}. Put it there, or change `parts.{key}.path`")
    downloads: dict[Path, Job] = {}
    for key, part in dataset.published.items():
        archive, published = part.archive, pinned(part.archive)
        if copy := copies.get(key):
            # With the publisher's algorithm, the published file has one identity however it came here.
            algorithm = archive.pins[0][0] if archive.pins and copy.name == archive.name else "sha256"
            kind = "folder" if copy.is_dir() else "file"
            sources[key] = Source.parse({"kind": kind, "path": copy, "checksum": identify(copy, algorithm)})
        elif used.get(key, published) != published or not archive.urls:
            # Leaving the variable unset must not turn into a download and a new training.
            sources[key] = Source(kind="absent", checksum=used[key])
        else:
            path = layout.ARCHIVES / "downloaded" / published[:12] / archive.name
            downloads[path] = DownloadJob(output=path, archive=archive)
            sources[key] = Source(kind="file", path=path, checksum=published)
    can_pack = all(source.kind != "absent" for source in sources.values())
    return sources, list(downloads.values()) if can_pack else []
