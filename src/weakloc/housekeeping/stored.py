"""The results on disk, in the units in which they are shared and removed."""

from pathlib import Path

from weakloc.plan import layout
from weakloc.plan.fields import SCALES

# Each match is one result, named after its run. It is never changed once it is written.
NAMED = (
    "runs/*/*/",
    *(f"{kind}/*/*.safetensors" for kind in ("maps", "cues", "masks", "scores")),
    *(f"submissions/*.{kind}" for kind in ("tgz", "txt")),
)


def matching(root: Path, *patterns: str) -> list[Path]:
    return sorted(path for scale in SCALES for pattern in patterns for path in (root / scale).glob(pattern))


def named() -> list[Path]:
    return matching(layout.RESULTS, *NAMED)


def pointer(path: Path) -> Path:
    """DVC's file for it."""
    return path.with_name(f"{path.name}.dvc")
