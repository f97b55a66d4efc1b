"""Where a model is."""

from pathlib import Path


def model_file(path: Path) -> Path:
    """A model is one file. A folder stands for the model in it, as a run's folder does."""
    path = path.expanduser()
    return path / "model.safetensors" if path.is_dir() else path
