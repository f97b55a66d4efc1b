"""What an edit to a method's code makes the plan redo."""

import ast
import shutil
from pathlib import Path

import pytest

from tests.project import ROOT
from weakloc.plan import plugins
from weakloc.plan.identity import code_digest

SOURCE = """
class A(B, metaclass=C):
    def f(self, x: int = 1, *rest, y=None):
        return [f"{x:>{y}} a{rest!r}" for _ in range(2) if x is not None], lambda: 1.0
"""


def of(text):
    return code_digest(ast.parse(text))


def test_comments_docstrings_and_layout_are_no_part_of_code():
    assert of('"""Doc."""\ndef f(x):\n    """Doc."""\n    return (x +\n  1)  # why') == of("def f(x): return x + 1")
    assert len({of(f"x = {value}") for value in ("1", "1.0", "True", "'1'", "None", "[]", "0")}) == 7


def test_code_has_the_same_name_on_every_python_version():
    assert of(SOURCE) == "f2474c7796cb"  # seen on 3.11, 3.12 and 3.13


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Changes a copy of the package, which the plan then reads."""
    copy = shutil.copytree(ROOT / "src", tmp_path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(plugins, "SOURCE", copy)

    def forget():
        for cached in (plugins._tree, plugins._bindings, plugins._evaluate, plugins._code, plugins.package_code):
            cached.cache_clear()

    def append(module, text):
        with (copy / "weakloc" / module).open("a") as file:
            file.write(text)
        forget()

    yield append
    forget()


def test_an_edit_retrains_only_the_method_that_it_touches(project, edit):
    project.build("demo")

    def retrained():
        return [job.recipe.method for job in project.pending("demo") if job.step == "train"]

    edit("methods/cam.py", "# a comment\n")
    edit("training/loop.py", "REFACTORED = True\n")
    assert project.pending("demo") == []
    edit("methods/cam.py", "SCALE = 2\n")
    assert retrained() == ["cam"]
    edit("methods/base.py", "SCALE = 2\n")
    assert retrained() == ["centre", "cam"]


def test_a_job_that_was_planned_for_other_code_refuses_to_run(project, edit):
    _, job = project.run()
    edit("methods/cam.py", "SCALE = 2\n")
    with pytest.raises(Exception, match="was edited after this job was planned"):
        job.run()
    assert not Path("results/demo").exists()
