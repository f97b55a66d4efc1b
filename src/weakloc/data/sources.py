"""A dataset's parts as folders, whether they came unpacked or as archives."""

import shutil
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weakloc.errors import WeaklocError
from weakloc.plan.data_jobs import PackJob
from weakloc.progress import progress


@contextmanager
def opened(job: PackJob, scratch: Path) -> Iterator[dict[str, Path]]:
    """Each part's folder. Archives are unpacked under `scratch` for the length of the block."""
    folders = {}
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        for key, source in job.sources.items():
            name = job.dataset.parts[key].folder
            if source.path is None:
                raise WeaklocError(
                    f"{job.dataset.title} was packed from your own copy of {name}, and must be packed again. "
                    f"Name the folder that holds it in WEAKLOC_DATASETS, or delete {job.origin} to download it"
                )
            if source.kind == "folder":
                folders[key] = source.path
                continue
            if not (unpacked := scratch / source.checksum).exists():
                _unpack(source.path, unpacked)
            if not (unpacked / name).is_dir():
                raise WeaklocError(f"{source.path}: it holds no folder {name}")
            folders[key] = unpacked / name
        yield folders
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _unpack(path: Path, target: Path) -> None:
    try:
        with tarfile.open(path) as archive:
            # The filter refuses members and links that would leave the target.
            archive.extractall(target, progress(archive, label=f"Unpacking {path.name}"), filter="data")
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise WeaklocError(f"{path}: cannot unpack: {error}") from error
