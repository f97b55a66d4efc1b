"""The real Snakemake, on one machine."""

import os
import re
import shlex
import signal
import subprocess

import pytest

from tests.project import environment, wait_for

pytestmark = pytest.mark.workflow


def test_the_same_command_carries_on_after_ctrl_c_and_then_has_nothing_to_do(project):
    project.change("recipes/tiny.yaml", {"cam": {"train": {"epochs": 150}}})
    project.change("tables/tiny.yaml", {"leaderboard": {"scoring": [{"threshold": 0.2}]}})
    project.add_workflow()
    run = next(job for job in project.pending("demo") if job.step == "train" and job.recipe.train)
    log = project.root / "logs/train/demo/cam" / f"{run.name}.log"
    with subprocess.Popen(["snakemake"], env=environment(), start_new_session=True) as snakemake:
        wait_for(lambda: (log.exists() and '"loss"' in log.read_text()) or snakemake.poll() is not None)
        os.killpg(snakemake.pid, signal.SIGINT)
    wait_for(run.unfinished.exists)
    assert not run.output.exists()
    assert "Resuming at step" in project.command("snakemake", "demo").stdout
    assert {line["method"] for line in project.table()} == {"centre", "cam"}
    assert "Nothing to be done" in project.command("snakemake", "demo").stdout


def test_a_mistake_is_a_message_and_no_traceback(project):
    project.change("recipes/tiny.yaml", {"cam": {"sise": 1}})
    done = project.command("snakemake", "demo", check=False)
    assert done.returncode == 1
    assert "config/recipes/tiny.yaml: cam: unknown key 'sise'. Did you mean 'size'?" in done.stdout
    assert "Traceback" not in done.stdout


def test_a_failed_job_gives_its_message_and_the_command_that_repeats_it(project):
    project.change("recipes/tiny.yaml", {"cam": {"train": {"lr_factors": {"haed": 10}}}})
    done = project.command("snakemake", "demo", check=False)
    assert done.returncode == 1
    assert "unknown module in lr_factors 'haed'. Did you mean 'head'?" in done.stdout
    assert "Traceback" not in done.stdout
    again = project.command(*shlex.split(re.search("To repeat it: (.*)", done.stdout)[1]), check=False)
    assert "Did you mean 'head'?" in again.stdout
