"""Downloads that resume, verify and fall to the next mirror."""

import logging
from pathlib import Path

import requests

from weakloc.errors import WeaklocError, raise_all
from weakloc.plan.contents import sha256
from weakloc.plan.data_jobs import DownloadJob
from weakloc.plan.dataset_schema import Archive
from weakloc.progress import progress

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 60


def download(job: DownloadJob) -> None:
    partial = job.output.with_name(f"{job.output.name}.part")
    partial.parent.mkdir(parents=True, exist_ok=True)
    problems = []
    for url in job.archive.urls:
        try:
            _fetch(url, partial, job.archive)
        except (requests.RequestException, WeaklocError) as error:
            log.warning("%s: %s", url, error)
            problems.append(f"{url}: {error}")
        else:
            partial.replace(job.output)
            return
    advice = "Put a copy into a folder, and name that folder in WEAKLOC_DATASETS"
    raise_all(f"cannot download {job.archive.name}", [*problems, advice])


def _fetch(url: str, partial: Path, archive: Archive) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        if response.status_code != requests.codes.range_not_satisfiable:  # which means that we have it all
            response.raise_for_status()
            if "html" in response.headers.get("Content-Type", ""):
                raise WeaklocError("the server sent a web page")
            have = have if response.status_code == requests.codes.partial_content else 0
            bar = progress(label=archive.name, total=archive.size, initial=have, unit="B", unit_scale=True)
            with partial.open("ab" if have else "wb") as file, bar:
                for chunk in response.iter_content(1 << 16):
                    bar.update(file.write(chunk))
    if (found := sha256(partial)) != archive.sha256:
        partial.unlink()
        raise WeaklocError(f"its SHA-256 is {found}, not {archive.sha256}")
