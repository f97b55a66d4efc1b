"""The size and the state of each dataset."""

from collections.abc import Iterator, Sequence
from functools import cache

from weakloc.errors import Unavailable, WeaklocError, unknown
from weakloc.plan import layout
from weakloc.plan.config import Config
from weakloc.plan.contents import checksum
from weakloc.plan.data_jobs import DownloadJob
from weakloc.plan.dataset_schema import Dataset
from weakloc.plan.datasets import Identify, plan_pack
from weakloc.plan.fields import SCALES, Scale


def describe(names: Sequence[str], scale: str) -> Iterator[str]:
    """A table, and under it what the user has to do."""
    if scale not in SCALES:
        raise unknown("scale", scale, SCALES)
    config, identify = Config(layout.CONFIG), cache(checksum)
    rows = [("Name", "Train", "Test", "Archives", "State")]
    advice: dict[str, str] = {}
    for name in names or sorted(config.datasets.files):
        dataset = config.dataset(name, scale)
        try:
            state = _state(name, dataset, scale, identify)
        except WeaklocError as error:
            state = "fetch by hand" if isinstance(error, Unavailable) else "refused"
            advice.setdefault(dataset.shares or name, f"{name}: {error}")
        counts = (dataset.counts.get(split) for split in (dataset.splits.train, dataset.splits.test))
        train, test = (f"{count:,}" if count else "-" for count in counts)
        rows.append((name, train, test, _archives(dataset), state))
    width = max(len(row[0]) for row in rows)
    yield from (
        f"{name:{width}}  {train:>9}  {test:>7}  {size:>10}  {state}" for name, train, test, size, state in rows
    )
    yield from (f"\n{text}" for text in advice.values())


def _state(name: str, dataset: Dataset, scale: Scale, identify: Identify) -> str:
    if dataset.derived:
        return f"made from {', '.join(dict.fromkeys(part.dataset for part in dataset.derived.values()))}"
    job, suppliers = plan_pack(name, dataset, scale, identify)
    folder = job.output.parent
    if all(path.exists() for path in (job.output, *job.products())):
        return f"packed, {_size(sum(path.stat().st_size for path in folder.iterdir()))}"
    outdated = "; the pack is out of date" if any(folder.glob("id-*")) and not job.output.exists() else ""
    if any(source.kind == "absent" for source in job.sources.values()):
        return "known by its checksum; not here"
    if waiting := [job for job in suppliers if isinstance(job, DownloadJob) and not job.output.exists()]:
        arrived = sum(job.partial.stat().st_size for job in waiting if job.partial.exists())
        files = ", ".join(job.archive.name for job in waiting)
        return f"to download: {files}" + (f" ({_size(arrived)} have arrived)" if arrived else "") + outdated
    return ("to generate" if dataset.generate is not None or not dataset.parts else "here, not packed yet") + outdated


def _archives(dataset: Dataset) -> str:
    sizes = {part.archive.name: part.archive.expected_bytes for part in dataset.published.values()}.values()
    if dataset.generate is not None or not sizes:
        return "-"
    return "unknown" if not any(sizes) else ("" if all(sizes) else "> ") + _size(sum(sizes))


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
