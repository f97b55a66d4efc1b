"""Tar and zip files, told apart by content. No member is written outside the target, and none is a link."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from weakloc.errors import WeaklocError
from weakloc.plan.contents import is_litter
from weakloc.progress import progress

SUFFIXES = (".tar", ".tgz", ".tar.gz", ".zip")
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, NotImplementedError) as error:
        reason = str(error).partition(":\n")[0]
        raise WeaklocError(f"{path}: it is cut short, damaged or no archive ({reason})") from error


def members(path: Path) -> Iterator[tuple[PurePosixPath, int, IO[bytes]]]:
    """Each file's name, size and content, without litter."""
    for name, size, content in _zip_members(path) if _is_zip(path) else _tar_members(path):
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts:
            raise WeaklocError(f"{path}: its member {name} would leave the folder that it is unpacked in")
        if relative.parts and not any(map(is_litter, relative.parts)):
            yield relative, size, content


def unpack(path: Path, target: Path) -> None:
    """`target` appears once it is complete, and is then left alone."""
    if target.exists():
        return
    partial = target.with_name(f"{target.name}.part")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    room = shutil.disk_usage(partial).free
    with reading(path):
        for name, size, content in progress(members(path), label=f"Unpacking {path.name}", unit=" files"):
            if (room := room - size) < 0:
                raise WeaklocError(f"{path}: there is not room to unpack it in {target.parent}")
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            with (partial / name).open("wb") as file:
                shutil.copyfileobj(content, file)
    partial.rename(target)


def check(path: Path) -> None:
    """Read it to the end."""
    with reading(path):
        for _, _, content in members(path):
            while content.read(2**20):
                pass


def spans(path: Path, start: int = 0) -> list[tuple[str, int, int]]:
    """The name, offset and length of each file of an uncompressed tar that begins at `start`, sorted by name."""
    with reading(path), path.open("rb") as file:
        file.seek(start)
        with tarfile.open(fileobj=file, mode="r:") as archive:
            found = [(PurePosixPath(m.name).name, m.offset_data, m.size) for m in archive if m.isfile()]
    return sorted(span for span in found if not is_litter(span[0]))


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _zip_members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise WeaklocError(f"{path}: it is encrypted. Unpack it yourself")
            if not member.is_dir():
                with archive.open(member) as content:
                    yield member.filename, member.file_size, content


def _tar_members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    with tarfile.open(path) as archive:
        for member in archive:
            # A hard link is a second name for an earlier member, and is written as a copy of it.
            if member.isfile() or member.islnk():
                try:
                    content = archive.extractfile(member)
                except KeyError as error:
                    raise WeaklocError(f"{path}: its member {member.name} links to a file outside it") from error
                if content:
                    yield member.name, member.size, content
        # tarfile takes a file that stops between two members for complete, and never reaches gzip's checksum.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("its end is missing")
        while archive.fileobj.read(2**20):
            pass
