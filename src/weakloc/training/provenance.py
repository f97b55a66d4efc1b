"""What a run was made with. It travels with the checkpoint, the maps and the scores."""

import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

from weakloc.plan.jobs import TrainJob
from weakloc.storage import Header

LIBRARIES = ("weakloc", "torch", "torchvision", "timm", "numpy", "pillow", "numba")


def describe(job: TrainJob, data: str, hardware: str, seconds: float) -> Header:
    return {
        "name": job.name,
        "scale": job.scale,
        "seed": job.seed,
        "recipe": job.recipe.model_dump(mode="json"),
        "code": job.code,
        "data": data,
        "data_id": job.images.identity,
        "train_seconds": round(seconds, 1),
        "hardware": hardware,
        "commit": _commit(),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}},
    }


def _commit() -> str | None:
    """That of the checkout which holds this code, if there is one."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    commit, changes = (
        subprocess.run(
            ["git", "--no-optional-locks", *command], cwd=root, capture_output=True, text=True
        ).stdout.strip()
        for command in (["rev-parse", "--verify", "--quiet", "HEAD"], ["status", "--porcelain", "src", "config"])
    )
    return commit + "-dirty" * bool(changes) if commit else None
