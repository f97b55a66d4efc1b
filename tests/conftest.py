import os
from pathlib import Path

import pytest

from tests.project import ROOT, Project

SHARED = Path(os.environ.get("WEAKLOC_TEST_MATERIAL", ROOT.parent / "shared"))


def _material(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"no {name}/ in WEAKLOC_TEST_MATERIAL")
    return SHARED / name


@pytest.fixture
def samples():
    """Real samples of the datasets, in their official layouts."""
    return _material("data")


@pytest.fixture
def conformance():
    """Maps with the reference evaluator's results."""
    return _material("conformance")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test has a working folder of its own, and none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    for name in ("WEAKLOC_DATASETS", "SNAKEMAKE_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # tiny models gain nothing from more
    monkeypatch.setenv("WEAKLOC_DEVICE", "cpu")
    monkeypatch.setenv("WEAKLOC_PRECISION", "fp32")
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")


@pytest.fixture
def project(tmp_path):
    """The working folder, with a tiny configuration that needs no download."""
    return Project.tiny(tmp_path)


@pytest.fixture
def shipped(tmp_path):
    """The working folder, with a copy of the shipped configuration."""
    return Project.shipped(tmp_path)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no NVIDIA GPU")
