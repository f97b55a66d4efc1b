"""What jobs ask of a cluster, and the estimate before a long run."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from weakloc.cluster import cost, estimate, requests
from weakloc.cluster.site import Partition, Site
from weakloc.errors import WeaklocError
from weakloc.plan.shares import cuts, most_processes
from weakloc.plan.targets import Plan

SINFO = [
    "batch*|(null)|7-00:00:00|64|256000",
    "debug|gpu:2|30:00|16|64000",
    "gpu|gpu:v100:4(S:0-1),shard:v100:16|2-00:00:00|24|190000",
    "gpu|gpu:a100_3g.20gb:2,gpu:a100:6(S:1)|2-00:00:00|128|1000000",
]
PARTITIONS = [Partition.parse(line) for line in SINFO]


@pytest.fixture
def paper(project):
    """128,000 training images of a ResNet-50, for 10 epochs."""
    project.change("datasets/tiny.yaml", {"cub": {"counts": {"train": 128_000, "test": 4000}}})
    train = {"epochs": 10, "batch": 48, "augment": {"resize": 512}}
    recipe = {"backbone": "resnet50", "size": 448, "train": train, "resources": {"gpus": 8}}
    project.change("recipes/tiny.yaml", {"cam": recipe})
    return project


def test_sinfo_is_understood():
    assert [(one.name, one.default, one.gpus, one.minutes) for one in PARTITIONS] == [
        ("batch", True, {}, 7 * 1440),
        ("debug", False, {"": 2}, 30),
        ("gpu", False, {"v100": 4}, 2880),
        ("gpu", False, {"a100_3g.20gb": 2, "a100": 6}, 2880),
    ]
    assert Partition.parse("all|gpu:1|infinite|1|1").minutes > 10**5
    assert Partition.parse("all|gpu:2080:4|4:00:00|1|1") == Partition("all", False, {"2080": 4}, 240, 1, 1)


def test_without_a_site_file_a_partition_with_gpus_is_found():
    site = Site.read().fitted(PARTITIONS)
    assert (site.gpu_partition, site.gpus_per_job, site.cpus_per_gpu, site.minutes_per_job) == ("gpu", 8, 8, 1440)


def test_requests_are_lowered_to_what_the_chosen_nodes_have():
    site = Site(gpu_type="v100").fitted(PARTITIONS)
    assert (site.gpus_per_job, site.cpus_per_gpu, site.memory_gb_per_gpu) == (4, 6, 46)
    assert Site(gpu_partition="debug").fitted(PARTITIONS).minutes_per_job == 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("acount: x", "site.yaml: unknown key 'acount'. Did you mean 'account'"),
        ("account: x; rm y", "site.yaml: account"),
        ("gpu_partition: gpus", "site.yaml: unknown partition 'gpus'. Did you mean 'gpu'"),
        ("gpu_type: h100", r"no GPU that fits.*debug \(untyped\), gpu \(v100\)"),
    ],
)
def test_a_wrong_site_file_is_explained(text, message):
    Path("slurm").mkdir()
    Path("slurm/site.yaml").write_text(text)
    with pytest.raises(WeaklocError, match=message):
        Site.read().fitted(PARTITIONS)


def test_the_example_site_file_holds_the_defaults(project):
    project.add_workflow()
    shutil.copy("slurm/site.example.yaml", "slurm/site.yaml")
    assert Site.read().model_dump() == Site().model_dump()


def test_a_batch_is_only_cut_into_equal_parts_that_keep_pairs():
    assert (cuts(12), cuts(9), cuts(1)) == ([1, 2, 3, 6], [1, 3, 9], [1])
    assert [most_processes(batch, 8) for batch in (1, 2, 15, 16, 20, 256)] == [1, 1, 5, 8, 5, 8]


def test_each_job_asks_for_what_fits_it(paper, monkeypatch):
    monkeypatch.setattr(requests, "partitions", lambda: PARTITIONS)
    plan = Plan()
    asking = requests.Requests(plan, Site(account=1234, gpu_type="a100", cpu_partition="batch"))
    asked = {(job.step, job.output.parts[3]): asking.of(job) for job in plan.pending("all") if job.step != "table"}
    # 1.28 million images x 3 passes x 2 x 4.1e9 x 4 / 40e12 = 3,149 s. Times 3, over 6 GPUs: 26.2 minutes.
    assert asked["train", "cam"] == {
        "slurm_account": "1234",
        "qos": None,
        "slurm_partition": "gpu",
        "gpu": 6,
        "gpu_model": "a100",
        "nodes": 1,
        "cpus_per_task": 48,
        "mem_mb": 6 * 48 * 1024,
        "runtime": 20 + 27,
        "slurm_extra": "--signal=TERM@180",
    }
    assert asked["extract_maps", "cam"]["gpu"] == 1
    centre = asked["extract_maps", "centre"]
    assert (centre["gpu"], centre["gpu_model"], centre["slurm_partition"]) == (None, None, "batch")
    run = next(job for job in plan.pending("all") if job.output.parts[2:4] == ("runs", "cam"))
    assert replace(asking, written=Site(minutes_per_job=30)).of(run)["runtime"] == 30


def test_the_estimate_gives_its_basis_and_prefers_a_measurement(paper):
    text = "\n".join(estimate.describe(Plan(), Site(), ["all"]))
    assert "Runs to train: 1" in text
    assert "0.87     8  cam-resnet50-cub-s0-" in text
    assert "Datasets to prepare: 1\n  Birds" in text
    assert "1.2 GB for downloads" in text
    assert "0.9 from the backbone's operations at an assumed 40 TFLOP/s" in text

    finished = Path("results/small/runs/cam/any/run.json")
    finished.parent.mkdir(parents=True)
    run = {"hardware": "cuda (a card)", "images_seen": 20_000, "train_seconds": 100, "processes": 2}
    finished.write_text(json.dumps(run | {"recipe": {"method": "cam", "backbone": "resnet50", "size": 448}}))
    assert "3.6 from measured throughput" in "\n".join(estimate.describe(Plan(), Site(), ["all"]))  # 100 a second


def test_the_table_of_architectures_is_true():
    import timm
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from weakloc.models import classic  # noqa: F401

    for name, (operations, weights) in cost.ARCHITECTURES.items():
        with torch.device("meta"), FlopCounterMode(display=False) as counter:
            sized = {"img_size": 224} if "patch" in name else {}
            model = timm.create_model(name if timm.is_model(name) else f"{name}_224", **sized)
            model(torch.empty(1, 3, 224, 224))
        assert counter.get_total_flops() / 2e9 == pytest.approx(operations, rel=0.05), name
        assert sum(one.numel() for one in model.parameters()) / 1e6 == pytest.approx(weights, rel=0.06), name


@pytest.mark.workflow
def test_the_whole_paper_scale_is_planned_without_torch(shipped):
    script = "import runpy, sys; sys.modules['torch'] = None; runpy.run_module('snakemake', run_name='__main__')"
    output = shipped.command(sys.executable, "-c", script, "-n", "all").stdout
    assert "results/paper/tables/leaderboard/" in output
    assert "results/demo" not in output
    assert not Path("results").exists()


def test_maps_of_ten_views_and_of_gradients_are_given_their_time(shipped):
    plan = Plan()
    planner = plan.planners["paper"]
    plain, gradients = (
        planner.run(planner.config.recipe(name, "paper", {"backbone": "vgg16"}), 0) for name in ("cam", "backprop")
    )
    jobs = [
        planner.maps(run, run.images, {}, ten_crop=ten)
        for run, ten in ((plain, False), (plain, True), (gradients, True))
    ]
    one, ten, both = (cost.Costs(plan, 10).of(job).seconds for job in jobs)
    assert (ten / one, both / one) == pytest.approx((10, 120))
