"""The `slurm` profile on a real Slurm."""

import json
from pathlib import Path

import pytest

from tests import slurm as local_slurm
from tests.project import wait_for

pytestmark = [pytest.mark.slurm, pytest.mark.workflow]
BUILD = ("snakemake", "--profile", "slurm", "--seconds-between-status-checks", "1", "demo_leaderboard")


@pytest.fixture
def slurm(tmp_path_factory):
    if reason := local_slurm.obstacle():
        pytest.skip(f"Slurm cannot start: {reason}")
    with local_slurm.started(tmp_path_factory.mktemp("slurm")) as cluster:
        yield cluster


def test_a_table_builds_on_two_gpus_across_a_cancellation_and_a_time_limit(project, slurm):
    project.change("recipes/tiny.yaml", {"cam": {"train": {"epochs": 80}, "resources": {"gpus": 4}}})
    scoring = [{"threshold": 0.2}]
    project.change("tables/tiny.yaml", {"leaderboard": {"rows": [{"recipe": "cam"}], "scoring": scoring}})
    project.add_workflow()
    Path("slurm/site.yaml").write_text("gpu_partition: long\ngpu_type: fake\ncpus_per_gpu: 1\n")
    _, run = project.run()
    log = Path("logs/train/demo/cam") / f"{run.name}.log"

    def logged(text):
        return log.read_text().rpartition("Training cam")[2].count(text) if log.exists() else 0

    snakemake = slurm.start(*BUILD, WEAKLOC_PROCESSES="2")
    wait_for(lambda: logged('"loss"') or snakemake.poll() is not None)
    slurm.ask("scancel", "1")
    output = snakemake.communicate()[0]
    assert snakemake.returncode == 1, output
    assert run.unfinished.exists(), output
    assert not run.output.exists()
    assert [job["JobState"] for job in slurm.jobs()] == ["CANCELLED"]  # and not submitted again

    snakemake = slurm.start(*BUILD, WEAKLOC_PROCESSES="2")
    wait_for(lambda: (logged("Resuming at step") and logged('"loss"')) or snakemake.poll() is not None)
    slurm.ask("scancel", "--signal=TERM", "2")  # what Slurm sends before a time limit
    output = snakemake.communicate()[0]
    assert snakemake.returncode == 0, output

    _, train, maps = sorted(slurm.jobs(), key=lambda job: int(job["JobId"]))  # scoring and the table did not queue
    assert (train["JobState"], train["Restarts"], train["Partition"]) == ("COMPLETED", "1", "long")
    assert train["TresPerJob"].endswith("gpu:fake:2")
    assert (train["NumTasks"], train["CPUs/Task"], train["TimeLimit"]) == ("1", "2", "00:21:00")
    assert maps["TresPerJob"].endswith("gpu:fake:1")
    assert json.loads(run.output.with_name("run.json").read_text())["processes"] == 2
    steps = [point["step"] for point in json.loads(run.output.with_name("curve.json").read_text())]
    assert steps == sorted(set(steps))
    assert steps[-1] == 240
    assert {line["n"] for line in project.table()} == {"12"}
