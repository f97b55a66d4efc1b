import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from typer.testing import CliRunner

from weakloc.cli import app
from weakloc.data.pack import write_pack
from weakloc.data.readers.voc import CLASSES
from weakloc.data.records import Listing, Record
from weakloc.errors import WeaklocError
from weakloc.export.check import check, ilsvrc, voc
from weakloc.export.indexed_png import PALETTE, encode_mask
from weakloc.export.voc_archive import write_archive, write_segmentation_archive

SIZES = {"2008_000006": (30, 20), "2008_000011": (20, 25), "2009_000004": (24, 24)}
FIRST = "2008_000006"
FOLDER = "results/VOC2012/Segmentation/comp6_test_cls"
LABELS = np.resize(np.array([0, 15, 20], np.uint8), (20, 30))


def saved(image, kind="PNG"):
    buffer = io.BytesIO()
    image.save(buffer, kind)
    return buffer.getvalue()


def with_palette(labels, palette):
    image = Image.fromarray(labels)
    image.putpalette(palette.astype(np.uint8).tobytes())
    return saved(image)


def masks(folder=FOLDER):
    return {f"{folder}/{image}.png": encode_mask(np.resize(LABELS, size[::-1])) for image, size in SIZES.items()}


def lists(task, line):
    text = "".join(f"{image} {line}\n" for image in SIZES).encode()
    return {f"results/VOC2012/Main/{task}_test_{label}.txt": text for label in CLASSES}


def packed(files, name="results.tgz"):
    write_archive(Path(name), files.items())
    return Path(name)


def said(findings):
    return [f"{finding.cause} {' '.join(finding.examples)}" for finding in findings.values()]


def assert_finds(report, problem=None, warning=None):
    """Exactly these, and nothing that merely follows from them."""
    for found, expected in ((said(report.problems), problem), (said(report.warnings), warning)):
        assert len(found) == bool(expected), found
        assert not expected or expected in found[0]


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    """A VOC2012 whose official test split has three images."""
    root = tmp_path / "datasets/VOCdevkit/VOC2012"
    (root / "JPEGImages").mkdir(parents=True)
    for image, size in SIZES.items():
        Image.new("RGB", size).save(root / f"JPEGImages/{image}.jpg")
    for task in ("Main", "Segmentation"):
        (root / "ImageSets" / task).mkdir(parents=True)
        (root / "ImageSets" / task / "test.txt").write_text("\n".join(SIZES) + "\n")
        monkeypatch.setitem(voc.OFFICIAL, ("2012", task), {"test": 3})
    return tmp_path / "datasets"


def test_all_three_tasks_pass(datasets):
    files = masks() | lists("comp2_cls", "-1.5e-3") | lists("comp4_det", "0.9 1 1 20 19.5")
    report = check(packed(files), datasets)
    assert_finds(report)
    assert not report.unchecked
    assert [line.split(",")[0] for line in report.contents] == [
        "VOC2012 test segmentation (comp6): 3 masks",
        "VOC2012 test classification (comp2): 20 files",
        "VOC2012 test detection (comp4): 20 files",
    ]


COLOURED = Image.fromarray(PALETTE[LABELS])


@pytest.mark.parametrize(
    ("content", "problem", "warning"),
    [
        (encode_mask(LABELS.T), "is 20 x 30, and its image 30 x 20", None),
        (encode_mask(np.where(LABELS == 15, 255, LABELS)), "void", None),
        (encode_mask(LABELS + 1), "has 21", None),
        (saved(COLOURED), "is RGB", None),
        (saved(COLOURED.convert("RGBA")), "is RGBA", None),
        (saved(COLOURED.quantize(256)), "palette is not VOC's", "fewer than 8 bits"),
        (saved(Image.fromarray(LABELS), "JPEG"), "not PNGs", None),
        (encode_mask(LABELS)[:-30], "damaged", None),
        (b"", "damaged", None),
        (saved(Image.new("1", (8000, 8000))), "far larger", None),
        (saved(Image.fromarray(LABELS)), None, "are grey"),
        (with_palette(LABELS, np.arange(256).repeat(3)), None, "grey palette"),
        (with_palette(LABELS, PALETTE[:21]), None, None),
        (with_palette(LABELS, PALETTE[:18]), "palette lacks", None),
    ],
    ids=lambda value: "png" if isinstance(value, bytes) else None,
)
def test_each_fault_of_a_mask_is_named(datasets, content, problem, warning):
    report = check(packed(masks() | {f"{FOLDER}/{FIRST}.png": content}), datasets)
    assert_finds(report, problem, warning)
    assert all(FIRST in finding for finding in said(report.problems) + said(report.warnings))


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("VOC2012/Segmentation/comp6_test_cls", "top folder must be results"),
        (f"upload/{FOLDER}", "top folder must be results"),
        ("results/VOC2012/Segmentation/comp6_cls_test", "Masks go in"),
        ("results/VOC2012/segmentation/comp6_test_cls", "Masks go in"),
        ("results/VOC2012/Segmentation/comp4_test_cls", "Masks go in"),
    ],
)
def test_a_wrong_tree_is_named(datasets, folder, cause):
    problems = said(check(packed(masks(folder)), datasets).problems)
    assert cause in problems[0]
    assert "no results" in problems[1]


def test_missing_and_extra_masks(datasets):
    files = masks()
    files[f"{FOLDER}/2011_000001.png"] = files.pop(f"{FOLDER}/{FIRST}.png")
    assert_finds(check(packed(files), datasets), f"these have none {FIRST}", "test.txt 2011_000001.png")


def test_an_archive_as_tar_makes_it_on_a_mac_passes(datasets):
    litter = {f"{FOLDER}/._{FIRST}.png": b"\0\5", "results/.DS_Store": b"\0"}
    assert_finds(check(packed({f"./{name}": png for name, png in (masks() | litter).items()}), datasets))


def test_other_files_and_tasks(datasets):
    others = {"results/notes.pdf": b"", "results/VOC2012/Action/comp9_action_test_jumping.txt": b""}
    report = check(packed(masks() | others), datasets)
    assert_finds(report, warning="notes.pdf")
    assert report.unchecked == ["the results under Action"]


def zipped(_):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in masks().items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "name", "cause"),
    [
        (gzip.decompress, "a.tgz", "a plain tar"),
        (zipped, "a.zip", "a zip file"),
        (bytes, "a.gz", "must end in .tgz"),
        (lambda good: good[: len(good) // 2], "a.tgz", "cut short"),
        (lambda good: good[:-8] + bytes(4) + good[-4:], "a.tgz", "damaged"),
        (gzip.compress, "a.tgz", "no archive"),
        (lambda _: b"<html>Log in</html>", "a.tgz", "neither"),
        (lambda _: encode_mask(LABELS), "a.png", "neither"),
        (lambda _: b"", "a.tgz", "empty"),
        (lambda _: b"2008_000006 0.5\n", "comp2_cls_test_cat.txt", "takes an archive"),
    ],
)
def test_each_wrong_container_is_named(datasets, change, name, cause):
    Path(name).write_bytes(change(packed(masks()).read_bytes()))
    assert_finds(check(Path(name), datasets), cause)


def test_limits_and_names_that_leave_the_folder(datasets, monkeypatch):
    assert_finds(check(packed({"../a.png": b""}), datasets), "would leave")
    monkeypatch.setattr(voc, "MOST_FILES", 2)
    assert_finds(check(packed(masks()), datasets), "more than 2 files")


@pytest.mark.parametrize(
    ("task", "text", "problem", "warning"),
    [
        ("comp4_det", f"\r\n{FIRST}\t0.5  1 1 30 20 \r\n\r\n", None, None),
        ("comp4_det", f"{FIRST} 0.5 1 1 30", "id confidence left top right bottom", None),
        ("comp4_det", f"{FIRST},0.5,1,1,30,20", "separated by spaces", None),
        ("comp4_det", f"{FIRST} 0,5 1 1 30 20", "decimals have a point", None),
        ("comp4_det", f"id score a b c d\n{FIRST} 0.5 1 1 30 20", "no header", None),
        ("comp4_det", f"\ufeff{FIRST} 0.5 1 1 30 20", "byte order mark", None),
        ("comp4_det", f"{FIRST}\xa00.5 1 1 30 20", "plain ASCII", None),
        ("comp4_det", f"{FIRST} 0.5 1 1 30 20".encode("utf-16"), "UTF-16", None),
        ("comp4_det", f"{FIRST} nan 1 1 30 20", "finite", None),
        ("comp4_det", f"{FIRST}.jpg 0.5 1 1 30 20", "extension", None),
        ("comp4_det", "2010_000001 0.5 1 1 30 20", "not in VOC2012's Main/test.txt", None),
        ("comp4_det", f"{FIRST} 0.5 0 0 29 19", None, "first pixel, which is number 1"),
        ("comp4_det", f"{FIRST} 0.5 1 1 31 20", None, "the image is 30 x 20"),
        ("comp4_det", f"{FIRST} 0.5 15 5 10 10", None, "width and height"),
        ("comp4_det", f"{FIRST} 0.5 0.1 0.2 0.8 1", None, "fractions"),
        ("comp4_det", "", None, "empty"),
        ("comp2_cls", f"{FIRST} 0.5", None, "has 1 of 3"),
        ("comp2_cls", "".join(f"{image} 1\n" for image in [*SIZES, FIRST]), None, "line 4"),
        ("comp2_cls", f"{FIRST} 0.5 1 1 30 20", "id confidence", None),
    ],
)
def test_each_fault_of_a_text_file_is_named(datasets, task, text, problem, warning):
    files = lists(task, "0.5 1 1 9 9" if task == "comp4_det" else "0.5")
    files[f"results/VOC2012/Main/{task}_test_cat.txt"] = text if isinstance(text, bytes) else text.encode()
    report = check(packed(files), datasets)
    assert_finds(report, problem, warning)
    assert all("_cat.txt" in finding for finding in said(report.problems) + said(report.warnings))


def test_a_misspelt_class(datasets):
    files = {name.replace("aeroplane", "airplane"): text for name, text in lists("comp1_cls", "1").items()}
    assert_finds(check(packed(files), datasets), "comp1_cls_test_airplane.txt", "get no score aeroplane")


def test_without_the_dataset_the_count_is_checked_and_the_rest_is_admitted():
    pngs = [encode_mask(LABELS), encode_mask(LABELS.T)]
    for count, problem in ((1455, "has 1,456 images"), (1456, None)):
        write_segmentation_archive(Path("a.tgz"), ((f"2008_{n:06}", pngs[n % 2]) for n in range(count)), 2012, "test")
        assert_finds(report := check(Path("a.tgz")), problem)
    assert "Not checked: the ids and image sizes" in str(report)
    assert str(report).endswith("No problem found in what could be checked.")


def test_without_the_dataset_odd_ids_and_one_size_are_noticed():
    write_segmentation_archive(Path("a.tgz"), ((f"{n}", encode_mask(LABELS)) for n in range(213)), 2007, "val")
    report = check(Path("a.tgz"))
    assert_finds(report, "looks like 000001", "one size")
    assert "... and 210 more" in str(report)


def test_the_dataset_is_found_in_each_of_its_forms(datasets, monkeypatch):
    archive = packed(masks() | {f"{FOLDER}/{FIRST}.png": encode_mask(LABELS.T)})
    Path("tars").mkdir()
    with tarfile.open("tars/VOC2012test.tar", "w") as tar:
        tar.add(datasets / "VOCdevkit", "VOCdevkit")
    for place in (datasets / "VOCdevkit", datasets / "VOCdevkit/VOC2012", Path("tars")):
        assert_finds(check(archive, place), "exactly the size")
    monkeypatch.setenv("WEAKLOC_DATASETS", str(datasets))
    assert_finds(check(archive), "exactly the size")
    with pytest.raises(WeaklocError, match="--datasets is nowhere"):
        check(archive, Path("nowhere"))


def test_an_image_that_the_copy_lacks_is_admitted(datasets):
    (datasets / f"VOCdevkit/VOC2012/JPEGImages/{FIRST}.jpg").unlink()
    assert_finds(report := check(packed(masks()), datasets))
    assert "the size of 1 image" in report.unchecked[0]


def test_the_workflows_archive_is_checked_against_its_own_scale(datasets, monkeypatch):
    monkeypatch.setitem(voc.OFFICIAL, ("2012", "Segmentation"), {"test": 1456})
    images = datasets / "VOCdevkit/VOC2012/JPEGImages"
    records = [Record(image, images / f"{image}.jpg", (), ("seg_test",)) for image in SIZES]
    write_pack(Listing(list(CLASSES), records), Path("work/data/demo/voc12_test"), "Generated scenes", "id")
    report = check(packed(masks(), "work/results/demo/submissions/a.tgz"))
    assert_finds(report, warning="has 3 images, and the official one 1,456")
    assert "Generated scenes" in report.contents[0]


def test_the_real_masks_pass_once_their_void_is_filled(samples):
    root = samples / "VOCdevkit/VOC2007"
    ids = (root / "ImageSets/Segmentation/val.txt").read_text().split()
    files = {image: root / f"SegmentationClass/{image}.png" for image in ids}
    write_segmentation_archive(
        Path("a.tgz"), ((image, path.read_bytes()) for image, path in files.items()), 2007, "val"
    )
    assert_finds(check(Path("a.tgz"), samples), "void")
    filled = ((image, encode_mask(np.asarray(Image.open(path)) % 255)) for image, path in files.items())
    write_segmentation_archive(Path("a.tgz"), filled, 2007, "val")
    assert_finds(check(Path("a.tgz"), samples))


def test_the_command_reports_in_words_json_and_status(datasets):
    def run(files, *more):
        return CliRunner().invoke(app, ["check-submission", str(packed(files)), "--datasets", str(datasets), *more])

    assert (run(masks()).exit_code, run(masks()).output.splitlines()[-1]) == (0, "No problem found.")
    faulty = masks() | {"results/\x1b[2J.png": b""}
    assert run(faulty).exit_code == 1
    assert "    results/\\x1b[2J.png\nDo not upload it: 1 problem.\n" in run(faulty).output
    found = json.loads(run(faulty, "--json").output)
    assert (found["ok"], found["problems"][0]["count"], found["warnings"]) == (False, 1, [])


TRUTH = np.random.default_rng(0).integers(2, 1001, 400)


@pytest.fixture
def imagenet(tmp_path, monkeypatch):
    """400 validation images, the first 30 x 20. The devkit counts the wnids backwards."""
    monkeypatch.setattr(ilsvrc, "SPLITS", {400: "val", 800: "test"})
    data, images = tmp_path / "ILSVRC2012_devkit_t12/data", tmp_path / "imagenet/val/n00000001"
    data.mkdir(parents=True)
    images.mkdir(parents=True)
    Image.new("RGB", (30, 20)).save(images / "ILSVRC2012_val_00000001.JPEG")
    np.savetxt(data / "ILSVRC2012_validation_ground_truth.txt", TRUTH, "%d")
    fields = [("ILSVRC2012_ID", object), ("WNID", object), ("num_children", object)]
    savemat(data / "meta.mat", {"synsets": np.array([(n, f"n{2000 - n:08}", 0) for n in range(1, 1001)], fields)})
    return tmp_path


def localizations(labels=TRUTH, first=None, end="\n"):
    lines = [f"{label} 0 0 29 19 7 2.5 3 10 12" for label in labels]
    Path("a.txt").write_text("\n".join(lines if first is None else [first, *lines[1:]]) + end)
    return Path("a.txt")


@pytest.mark.parametrize(
    ("changes", "problem", "warning"),
    [
        ({}, None, None),
        ({"end": ""}, None, None),
        ({"end": "\n\n\n"}, None, None),
        ({"labels": TRUTH[:-1], "end": "\n\n"}, None, "line 400"),
        ({"labels": TRUTH[:-1]}, "one line for each image", None),
        ({"labels": 1001 - TRUTH}, "sorted order", None),
        ({"labels": TRUTH[::-1]}, None, "no better than chance"),
        ({"first": ""}, None, "empty"),
        ({"first": "0 0 0 29 19"}, "1 to 1000", None),
        ({"first": "1.5 0 0 29 19"}, "1 to 1000", None),
        ({"first": "n01440764 0 0 29 19"}, "wnids", None),
        ({"first": "ILSVRC2012_val_00000001 5 0 0 29 19"}, "no image name", None),
        ({"first": "5 0.9 0 0 29 19"}, "groups of five", None),
        ({"first": "5,0,0,29,19"}, "separated by spaces", None),
        ({"first": "ImageId,PredictionString"}, "Kaggle", None),
        ({"first": "5 0 0 30 19"}, None, "the image is 30 x 20"),
        ({"first": "5 0 0 29 19 " * 6}, None, "first five"),
    ],
)
def test_each_fault_of_an_ilsvrc_file_is_named(imagenet, changes, problem, warning):
    assert_finds(check(localizations(**changes), imagenet), problem, warning)


def test_ilsvrc_without_labels_or_images_says_what_is_left(imagenet):
    assert not check(localizations(), imagenet).unchecked
    for report in (check(localizations()), check(localizations([5] * 800), imagenet)):
        assert_finds(report)
        assert [what.split()[:2] for what in report.unchecked] == [["whether", "boxes"], ["the", "order"]]


def test_the_real_devkit_tells_its_ids_from_a_models_indices(samples):
    truth = np.loadtxt(samples / "ILSVRC2012_devkit_t12/data/ILSVRC2012_validation_ground_truth.txt", int)
    Path("a.txt").write_text("".join(f"{label} 0 0 226 226\n" for label in truth))
    assert_finds(report := check(Path("a.txt"), samples))
    assert "650 images" in str(report)
    Path("a.txt").write_text("65 0 0 226 226\n" + "\n" * 49_999)  # the first image's class, as models count
    assert_finds(check(Path("a.txt"), samples), "sorted order", "empty")
