"""Downloads that resume, verify and fall to the next mirror. Only a verified file gets its final name."""

import logging
import re
import time
from pathlib import Path

import requests
from filelock import FileLock

from weakloc.data import archives
from weakloc.errors import WeaklocError, raise_all
from weakloc.plan.contents import file_digest
from weakloc.plan.data_jobs import DownloadJob
from weakloc.plan.dataset_schema import Archive
from weakloc.plan.datasets import where_to_put
from weakloc.progress import progress

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 60
PAUSE_SECONDS = 2
MOST_FRUITLESS_TRIES = 3  # in a row, at one address
BROKEN = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)


class Corrupt(WeaklocError):
    """What has arrived is not the file."""


def download(job: DownloadJob) -> None:
    partial = job.partial
    partial.parent.mkdir(parents=True, exist_ok=True)
    problems = []
    with FileLock(partial.with_suffix(".lock")):
        if job.output.exists():
            return
        for url in job.archive.urls:
            try:
                _from_mirror(url, partial, job.archive)
            except (requests.RequestException, WeaklocError) as error:
                log.warning("%s: %s", url, error)
                problems.append(f"{url}: {error}")
            else:
                partial.replace(job.output)
                _version_file(partial).unlink(missing_ok=True)
                return
    advice = f"Run the command again to go on, or get {job.archive.name} yourself and put it {where_to_put()}"
    raise_all(f"cannot download {job.archive.name}", [*problems, advice])


def _from_mirror(url: str, partial: Path, archive: Archive) -> None:
    inherited = _size(partial) > 0
    try:
        _fetch_whole(url, partial, archive)
        _verify(partial, archive)
    except Corrupt:
        partial.unlink(missing_ok=True)
        if not inherited:
            raise
        _from_mirror(url, partial, archive)  # the fault may lie in what another mirror sent


def _fetch_whole(url: str, partial: Path, archive: Archive) -> None:
    furthest, fruitless = _size(partial), 0
    while True:
        try:
            return _fetch(url, partial, archive)
        except BROKEN as error:
            fruitless = 0 if _size(partial) > furthest else fruitless + 1
            furthest = max(furthest, _size(partial))
            if fruitless == MOST_FRUITLESS_TRIES:
                raise
            log.info("%s: trying again from byte %d (%s)", archive.name, _size(partial), type(error).__name__)
            time.sleep(PAUSE_SECONDS * fruitless)


def _fetch(url: str, partial: Path, archive: Archive) -> None:
    headers, have = {"Accept-Encoding": "identity"}, _size(partial)
    if have and not archive.pins:
        # No checksum would catch two files spliced together, so the server must vouch that it has the same one.
        source, _, version = (path.read_text() if (path := _version_file(partial)).exists() else "").partition("\n")
        headers, have = (headers | {"If-Range": version}, have) if source == url and version else (headers, 0)
    if have:
        headers["Range"] = f"bytes={have}-"
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if have and response.status_code == requests.codes.range_not_satisfiable:  # which means that we have it all
            return
        response.raise_for_status()
        if response.status_code != requests.codes.partial_content:
            have = 0
        elif not response.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
            raise Corrupt("the server sent another part than was asked for")
        chunks = response.iter_content(1 << 16)
        first = next(chunks, b"")
        # Servers give archives any type, so their content decides. It is seen before what we have is overwritten.
        says_page = "html" in response.headers.get("Content-Type", "") and not archive.name.endswith(archives.SUFFIXES)
        if says_page or (not have and WEB_PAGE.match(first)):
            raise WeaklocError("the server sent a web page")
        length = response.headers.get("Content-Length", "")
        total = archive.size or (have + int(length) if length.isdigit() else None)
        bar = progress(label=archive.name, total=total, initial=have, unit="B", unit_scale=True)
        with partial.open("ab" if have else "wb") as file, bar:
            version = response.headers.get("ETag") or response.headers.get("Last-Modified", "")
            _version_file(partial).write_text(f"{url}\n{version}")
            bar.update(file.write(first))
            for chunk in chunks:
                bar.update(file.write(chunk))
                if archive.size and file.tell() > archive.size:
                    raise Corrupt(f"it is longer than {archive.size:,} bytes")
    if not length and _size(partial) < (archive.size or 0):
        raise requests.ConnectionError("the connection closed early")


def _verify(partial: Path, archive: Archive) -> None:
    if archive.pins:
        found: dict[str, str] = {}
        for algorithm, expected in archive.pins:
            found[algorithm] = found.get(algorithm) or file_digest(partial, algorithm)
            if found[algorithm] == expected:
                return
        algorithm, expected = archive.pins[0]
        raise Corrupt(f"its {algorithm.upper()} is {found[algorithm]}, not {expected}")
    if _size(partial) == 0 or archive.size not in (None, _size(partial)):
        raise Corrupt(f"it has {_size(partial):,} bytes")
    if archive.name.endswith(archives.SUFFIXES):
        try:
            archives.check(partial)
        except WeaklocError as error:
            raise Corrupt(str(error)) from error
    log.warning("%s has no published checksum. Its SHA-256 is %s", archive.name, file_digest(partial))


def _version_file(partial: Path) -> Path:
    """Where the partial file came from, and the server's name for that version."""
    return partial.with_suffix(".from")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
