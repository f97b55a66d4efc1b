"""The configuration and the workflow that come with the package, and working folders made from them."""

from pathlib import Path

from weakloc.atomic import write_bytes
from weakloc.errors import WeaklocError, raise_all
from weakloc.plan.contents import is_litter

# A wheel holds them in the package (see pyproject.toml). A checkout has them at its root.
PACKAGED = Path(__file__).with_name("working_folder")
ROOT = PACKAGED if PACKAGED.is_dir() else Path(__file__).parents[2]
PARTS = (
    *("config", "workflow", "docs/methods", "slurm/config.yaml", "slurm/site.example.yaml"),
    *("dvc.yaml", ".dvcignore", ".dvc/config", ".dvc/.gitignore", ".gitignore"),
)


def files() -> list[Path]:
    """Relative to `ROOT`."""
    found = []
    for part in map(ROOT.joinpath, PARTS):
        if not part.exists():
            raise WeaklocError(f"{part} is missing from this installation. Install weakloc again")
        found += (
            sorted(p for p in part.rglob("*") if p.is_file() and not is_litter(p.name)) if part.is_dir() else [part]
        )
    return [path.relative_to(ROOT) for path in found]


def init(folder: Path, overwrite: bool = False) -> list[Path]:
    """Copy them into `folder`. Returns the files that were written."""
    if folder.exists() and not folder.is_dir():
        raise WeaklocError(f"{folder} is not a folder")
    contents = {folder / name: (ROOT / name).read_bytes() for name in files()}
    needed = [path for path, content in contents.items() if not path.is_file() or path.read_bytes() != content]
    if not overwrite:
        raise_all(
            "nothing was written, since these files differ from the shipped ones. --overwrite replaces them",
            [str(path) for path in needed if path.exists()],
        )
    for path in needed:
        write_bytes(path, contents[path])
    return needed
