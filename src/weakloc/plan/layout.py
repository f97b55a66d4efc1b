"""Where things go, relative to the working folder."""

from pathlib import Path

CONFIG = Path("config")
DATA = Path("data")
RESULTS = Path("results")
CACHE = Path("cache")  # disposable
LOGS = Path("logs")

ARCHIVES = DATA / "archives"
WEIGHTS = DATA / "weights"
UNFINISHED = RESULTS / "unfinished"
RESIZED = CACHE / "resized"
DIGESTS = CACHE / "digests"
JOBS = CACHE / "jobs"


def stamp(folder: Path, identity: str) -> Path:
    """A product with a fixed path says what it was made from in this empty file, which is written last."""
    return folder / f"id-{identity}"


def put_stamp(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def clear_stamps(folder: Path) -> None:
    for old in folder.glob("id-*"):
        old.unlink()


def pack_folder(scale: str, dataset: str) -> Path:
    return DATA / scale / dataset


def origin_file(scale: str, dataset: str) -> Path:
    """The checksums that a pack was made from. Unlike the pack, it may always be shared."""
    return DATA / scale / f"{dataset}.json"
