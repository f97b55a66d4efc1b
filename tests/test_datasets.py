"""Planning a dataset: where it comes from, what identifies it, and what is refused."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.test_readers import JPEG, SHIPPED, write
from weakloc.data import inventory
from weakloc.data import pack as pack_module
from weakloc.data.demo import formats, voc
from weakloc.data.packed import Pack
from weakloc.errors import Unavailable, WeaklocError
from weakloc.plan import contents
from weakloc.plan.dataset_schema import Dataset
from weakloc.plan.datasets import plan_pack

VOC = Path("mine/VOCdevkit/VOC2007")


def plan(name, scale="paper", **changes):
    return plan_pack(name, SHIPPED.dataset(name, scale).model_copy(update=changes), scale)


def build(name, scale, **changes):
    job, suppliers = plan(name, scale, **changes)
    assert suppliers == []
    job.run()
    return Pack(job.output.parent)


@pytest.fixture
def mine(monkeypatch):
    write(voc.files(voc.Options(year=2007, classes=2, train=2, val=2, test=2, segmented=1)), "mine")
    monkeypatch.setenv("WEAKLOC_DATASETS", "mine")


@pytest.fixture
def sampled(samples, monkeypatch):
    monkeypatch.setenv("WEAKLOC_DATASETS", str(samples))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ilsvrc", r"ILSVRC2012_img_train\.tar, .* from https://image-net\.org"),
        ("voc12_test", r"VOC2012test\.tar from http://host\.robots"),
        ("cars", r"cars_train\.tgz, .*Kaggle"),
        ("event8", r"event_dataset\.rar \(unpack it to event_img\)"),
    ],
)
def test_data_behind_a_login_says_which_file_from_where_and_where_to(name, advice):
    with pytest.raises(Unavailable, match=rf"(?s)Get {advice}.*Put .* WEAKLOC_DATASETS"):
        plan(name)


def test_only_what_is_missing_is_asked_for_or_downloaded(mine):
    write({"mine/cars_train/cars_train/1.jpg": JPEG, "mine/cars_test.tgz": "", "mine/devkit/cars_meta.mat": ""})
    with pytest.raises(Unavailable, match=r"you\.\n  Get cars_test_annos_withlabels\.mat from .*\n  Put it into mine,"):
        plan("cars")
    (VOC / "ImageSets/Main/test.txt").unlink()
    assert [job.archive.name for job in plan("voc07", "small")[1]] == ["VOCtest_06-Nov-2007.tar"]
    assert [job.archive.name for job in plan("voc12")[1]] == ["VOCtrainval_11-May-2012.tar", "benchmark.tgz"]


def test_a_clone_with_the_origin_file_plans_without_the_data(monkeypatch):
    write({f"mine/event_img/{name}/{n}.jpg": JPEG for name in "ab" for n in range(2)})
    monkeypatch.setenv("WEAKLOC_DATASETS", "mine")
    changes = {"counts": {"test": 2}, "options": {"train_per_class": 1}}
    identity = build("event8", "paper", **changes).identity
    monkeypatch.delenv("WEAKLOC_DATASETS")
    shutil.rmtree("data/paper/event8")
    job, suppliers = plan("event8", **changes)
    assert (job.identity, suppliers) == (identity, [])
    with pytest.raises(Unavailable, match=r"(?s)must be packed again.*event_dataset\.rar"):
        job.run()


def test_entries_that_differ_in_roles_share_one_pack():
    for name in SHIPPED.datasets.files:
        for scale in ("demo", "small", "paper"):
            if owner := (dataset := SHIPPED.dataset(name, scale)).shares:
                dataset.check_shared(SHIPPED.dataset(owner, scale))
    assert plan("voc07_seg")[0].output == plan("voc07")[0].output
    shared = SHIPPED.dataset("voc07_seg", "paper")
    with pytest.raises(WeaklocError, match="other counts, options"):
        shared.check_shared(SHIPPED.dataset("voc07", "small"))
    with pytest.raises(WeaklocError, match="'trainval' and 'seg_val' may share images"):
        Dataset.parse(shared.model_dump() | {"splits": {"train": "trainval", "test": "seg_val"}})


def test_a_validation_image_in_a_training_split_is_refused(mine):
    write({VOC / "ImageSets/Main/train.txt": "000001\n000002\n"})
    with pytest.raises(WeaklocError, match="000002 is in both train and seg_val"):
        build("voc07", "paper", counts={"train": 2})
    assert list(Path("data/paper").glob("*")) == []


def test_counts_are_checked_again_when_packing(mine):
    with pytest.raises(WeaklocError, match="expected 1,138 train images, found 2"):
        build("voc07", "small")


def test_identity_follows_content_and_nothing_else(mine):
    def identity():
        return plan("voc07", "small")[0].identity

    first, image = identity(), VOC / "JPEGImages/000001.jpg"
    write({VOC / "JPEGImages/._000001.jpg": "", VOC / "Thumbs.db": ""})
    os.utime(image, (0, 0))
    assert identity() == first
    original = image.read_bytes()
    image.write_bytes(original[:-3] + b"abc")
    os.utime(image, (0, 0))
    assert identity() != first
    image.write_bytes(original)
    assert identity() == first


def test_a_huge_folder_is_known_by_its_names_and_a_sample_and_is_listed_once(monkeypatch):
    monkeypatch.setattr(contents, "MOST_FILES", 50)
    files = {f"{name}/{n:02}.jpg": f"{name}{n}" for name in "ab" for n in range(40)}
    opened, of_file = [], contents._of_file
    monkeypatch.setattr(contents, "_of_file", lambda path: opened.append(path) or of_file(path))
    first = contents.checksum(write(files, "one"))
    assert opened == ["one/a/00.jpg", "one/b/00.jpg"]
    assert contents.checksum(write(files, "copy")) == first
    assert contents.checksum(write({name: text + "!" for name, text in files.items()}, "resized")) != first
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        assert contents.checksum(Path("one")) == first
    Path("one/b/17.jpg").rename("one/b/17b.jpg")
    os.utime("one/b", (0, 0))
    assert contents.checksum(Path("one")) != first


def test_a_huge_file_is_known_by_its_size_and_a_sample(monkeypatch):
    monkeypatch.setattr(contents, "MOST_BYTES", 1000)
    content = np.random.default_rng(0).bytes(100_000)
    write({"a": content, "same": content, "longer": content + b"x", "changed": content[:-1] + b"x"})
    found = [contents.checksum(Path(name)) for name in ("a", "same", "longer", "changed")]
    assert (found[0] == found[1], len(set(found))) == (True, 3)


def test_a_users_own_folder_may_hold_the_working_folder():
    write({"cat/a.jpg": JPEG, "dog/b.jpg": JPEG})
    dataset = Dataset.parse({"title": "Mine", "reader": "folders", "parts": {"images": {"path": "."}}})
    job, _ = plan_pack("mine", dataset, "paper")
    job.run()
    Path("data/paper/mine.json").unlink()
    assert plan_pack("mine", dataset, "paper")[0].identity == job.identity
    assert Pack(job.output.parent).classes == ["cat", "dog"]


def test_the_listing_gives_each_state(shipped, mine):
    def state(name, scale="small"):
        return list(inventory.describe([name], scale))[1].rpartition("  ")[2]

    shipped.change("datasets/voc.yaml", {"voc07": {"when": {"small": {"counts": {"train": 2, "val": 2}}}}})
    shipped.change("datasets/voc.yaml", {"voc07": {"when": {"small": {"counts": {"trainval": 4, "test": 2}}}}})
    assert (state("voc07"), state("voc07", "paper"), state("cars")) == (
        "here, not packed yet",
        "refused",
        "fetch by hand",
    )
    build("voc07", "small", counts={"classes": 20, "train": 2, "val": 2, "trainval": 4, "test": 2, "seg_train": 1})
    assert state("voc07") == "here, not packed yet; the pack is out of date"
    write({plan("aircraft")[1][0].partial: bytes(300_000)})
    assert state("aircraft") == "to download: fgvc-aircraft-2013b.tar.gz (0.3 MB have arrived)"
    shipped.build("demo_data_event8")
    assert state("event8", "demo").startswith("packed, 0.")


@pytest.mark.parametrize(
    ("name", "classes", "counts"),
    [
        ("cub", 20, {"train": 600, "test": 532}),
        ("voc07", 20, {"train": 1138, "val": 307, "trainval": 1445, "test": 306, "seg_train": 209, "seg_val": 213}),
        ("voc12", 20, {"seg_train": 33, "seg_val": 33}),
        ("ilsvrc", 1000, {"train": 100, "val": 650}),
    ],
)
def test_the_samples_are_read_with_their_counts(sampled, name, classes, counts):
    pack = build(name, "small")
    assert (len(pack.classes), {split: len(pack.split(split)) for split in pack.splits}) == (classes, counts)
    if name == "ilsvrc":
        assert (pack.notes["wnids"][65], pack.notes["devkit_ids"][65], pack.classes[0]) == ("n01751748", 490, "tench")
        assert pack.boxes(pack.split("val")[0], 472)[0].tolist() == [9, 105, 51, 177]
    elif name == "cub":
        assert pack.keypoints(0)["beak"] == (312, 182)
    else:
        rows = pack.split("seg_val")
        assert pack.has_mask(rows).all()
        assert set(np.unique(pack.mask(rows[0]))) == {0, 255, *(pack.labels(rows[0]) + 1)}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cub", "expected 5,994 train images, found 600"),
        ("voc07_seg", "expected 2,501 train images, found 1,138"),
        ("voc12", "expected 1,464 seg_train images, found 33"),
        ("ilsvrc", "expected 1,281,167 train images, found 100\n  expected 50,000 val images, found 650"),
        ("ilsvrc_20", "expected 20 classes, found 3"),
    ],
)
def test_the_paper_scale_refuses_the_samples_before_anything_is_hashed(sampled, name, message):
    with pytest.raises(WeaklocError, match=message) as raised:
        plan(name)
    assert not isinstance(raised.value, Unavailable)
    assert list(Path().iterdir()) == []


def test_an_empty_list_is_named(mine):
    write({VOC / "ImageSets/Segmentation/val.txt": ""})
    with pytest.raises(WeaklocError, match=r"empty lists:\n.*Segmentation/val\.txt"):
        build("voc07", "small")


def test_two_archives_that_unpack_to_one_folder_are_read_as_one(monkeypatch):
    counts = {"VOCtrainval_06-Nov-2007.tar": {"train": 2, "val": 1}, "VOCtest_06-Nov-2007.tar": {"test": 3}}
    for name, images in counts.items():
        write([formats.archive(name, voc.files(voc.Options(year=2007, classes=2, segmented=1, **images)))], "mine")
    monkeypatch.setenv("WEAKLOC_DATASETS", "mine")
    pack = build("voc07", "paper", counts={"trainval": 3})
    assert [pack.ids[row] for row in pack.split("test")] == ["000003", "000006", "000009"]
    assert pack.has_boxes(np.arange(6)).all()


def test_an_interrupted_job_neither_unpacks_nor_packs_twice(monkeypatch):
    def prepare(listing, record):
        if len(seen) == 10 and first_try:
            raise KeyboardInterrupt
        seen.append(record.id)
        return real(listing, record)

    job, (generate,) = plan("scene15", "demo")
    generate.run()
    seen, real, first_try = [], pack_module.prepare, True
    monkeypatch.setattr(pack_module, "prepare", prepare)
    monkeypatch.setattr(pack_module, "SHARD_IMAGES", 8)
    with pytest.raises(KeyboardInterrupt):
        job.run()
    assert not job.output.parent.exists()
    generate.output.unlink()
    seen, first_try = [], False
    job.run()
    assert seen == Pack(job.output.parent).ids[8:]
