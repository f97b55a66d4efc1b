"""Boxes and masks from image-level labels alone."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from weakloc.errors import WeaklocError
    from weakloc.metrics.external import evaluate
    from weakloc.photos.fitting import fit
    from weakloc.photos.model import load
    from weakloc.segmentation.crf import dense_crf
    from weakloc.segmentation.crf_options import CrfOptions

__version__ = "0.1.0"
__all__ = ["CrfOptions", "WeaklocError", "dense_crf", "evaluate", "fit", "load"]

# Each is imported on first use, since torch alone takes seconds.
_MODULES = {
    "CrfOptions": "segmentation.crf_options",
    "WeaklocError": "errors",
    "dense_crf": "segmentation.crf",
    "evaluate": "metrics.external",
    "fit": "photos.fitting",
    "load": "photos.model",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'weakloc' has no attribute '{name}'")
    return getattr(importlib.import_module(f"weakloc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
