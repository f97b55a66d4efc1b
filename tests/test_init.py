import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.project import ROOT
from weakloc import shipped
from weakloc.errors import WeaklocError
from weakloc.plan.targets import Plan


def test_a_new_working_folder_plans_the_demo(project, monkeypatch):
    assert "cd 'my work'" in project.command("weakloc", "init", "my work").stdout
    monkeypatch.chdir("my work")
    assert Path("workflow/Snakefile").read_bytes() == (ROOT / "workflow/Snakefile").read_bytes()
    assert any("tables/leaderboard" in output for output in Plan().outputs("demo"))


def test_a_changed_file_is_kept_unless_asked():
    shipped.init(Path("work"))
    assert shipped.init(Path("work")) == []
    Path("work/config/config.yaml").write_text("seeds: [7]")
    Path("work/workflow/Snakefile").unlink()
    with pytest.raises(WeaklocError, match=r"(?s)--overwrite.*config\.yaml"):
        shipped.init(Path("work"))
    assert Path("work/config/config.yaml").read_text() == "seeds: [7]"
    assert not Path("work/workflow/Snakefile").exists()
    assert len(shipped.init(Path("work"), overwrite=True)) == 2


def test_the_wheel_holds_what_init_copies():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    expected = {part: f"weakloc/{shipped.PACKAGED.name}/{part}" for part in shipped.PARTS}
    assert build["targets"]["wheel"]["force-include"] == expected


def test_the_package_and_its_help_import_nothing_heavy():
    code = "import sys, weakloc.cli; print(*{'torch', 'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
