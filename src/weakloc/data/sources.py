"""A dataset's parts as its reader takes them, whether they came unpacked or as archives."""

import json
import logging
from pathlib import Path

from weakloc.data.archives import unpack
from weakloc.errors import Unavailable, WeaklocError
from weakloc.plan import contents
from weakloc.plan.data_jobs import PackJob
from weakloc.plan.dataset_schema import Part
from weakloc.plan.datasets import advice
from weakloc.plan.identity import digest

log = logging.getLogger(__name__)


def origin(job: PackJob) -> dict[str, dict[str, str]]:
    """What the origin file will say. It fails unless every part is at hand, and is what the plan took it for."""
    parts = job.dataset.published
    for key, own in job.dataset.own.items():
        if job.sources[key].kind == "absent":
            raise Unavailable(f"{job.dataset.title} must be packed again, but there is no {own}")
    if absent := [parts[key] for key, source in job.sources.items() if source.kind == "absent"]:
        raise Unavailable(
            f"{job.dataset.title} was packed from a copy that is not here, and must be packed again.\n{advice(absent)}"
            + (f"\n  Or delete {job.origin} to download" if all(part.archive.urls for part in absent) else "")
        )
    # A download without a published checksum is held to the one that it had the first time.
    first = json.loads(job.origin.read_bytes()).get("downloads", {}) if job.origin.exists() else {}
    downloads = {}
    for key, part in parts.items():
        source = job.sources[key]
        archive, path = part.archive, source.path
        if source.kind != "file" or path is None or path.name != archive.name:
            continue
        if path in job.inputs and not archive.pins:
            downloads[archive.name] = contents.file_digest(path)
            if first.get(archive.name, downloads[archive.name]) != downloads[archive.name]:
                raise WeaklocError(
                    f"{path} is not the file that earlier results came from. To use it all the same, "
                    "move it into the folder that WEAKLOC_DATASETS names: its results are then made anew"
                )
        elif archive.pins and source.checksum != archive.pins[0][1] and path.stat().st_size <= contents.MOST_BYTES:
            log.warning("%s is not the published file. It is used if it has the right counts and sound images", path)
    checksums = {key: source.checksum for key, source in job.sources.items()}
    return {"checksums": checksums, **({"downloads": downloads} if downloads else {})}


def open_parts(job: PackJob, scratch: Path) -> dict[str, Path]:
    """Each part's folder or file. Archives are unpacked under `scratch`."""
    found = job.dataset.own
    for key, source in job.sources.items():
        if source.path and source.kind == "derived":
            found[key] = source.path
        elif source.path and source.kind == "generated" and key in found:
            found[key] = _unpacked(source.path, scratch) / found[key]
    for key, part in job.dataset.published.items():
        source = job.sources[key]
        path = source.path
        if path and source.kind == "generated":
            path = part.copy_in(_unpacked(path, scratch))
        if path is None:
            raise WeaklocError(f"{source.path}: it holds no {part.archive.name}")
        found[key] = _opened(part, path, scratch)
    return found


def _opened(part: Part, path: Path, scratch: Path) -> Path:
    if part.folder is None or path.is_dir() or path.name != part.archive.name:
        return path
    root = _unpacked(path, scratch)
    if part.inner:
        if not (root / part.inner).is_file():
            raise WeaklocError(f"{path}: it holds no {part.inner}")
        root = _unpacked(root / part.inner, scratch)
    if not (root / part.folder / part.holds).exists():
        raise WeaklocError(f"{path}: it holds no {Path(part.folder, part.holds)}")
    return root / part.folder


def _unpacked(archive: Path, scratch: Path) -> Path:
    unpack(archive, target := scratch / f"{archive.name}-{digest(str(archive))}")
    return target
