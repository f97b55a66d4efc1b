"""`locate`, with a network whose right answer is known to the pixel."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from ruamel.yaml import YAML
from torchvision.datasets import VOCDetection
from typer.testing import CliRunner

import weakloc
from tests import squares
from weakloc.cli import app
from weakloc.data.own import layouts
from weakloc.errors import WeaklocError
from weakloc.localization import regions
from weakloc.models import checkpoint
from weakloc.photos import console, scratch, writing

RED, BLUE = ("red", (8, 4, 40, 30)), ("blue", (70, 20, 128, 64))
CLASSES = list(squares.COLOURS)


@pytest.fixture
def use(monkeypatch):
    """Makes the file `model` load as a `ByColour`, which it returns."""

    def use(classes=CLASSES, **options):
        network = squares.ByColour(len(classes), **options)
        header = {"classes": classes, "recipe": {"method": "cam", "size": 128, "maps": {}}}
        monkeypatch.setattr(checkpoint, "load", lambda path: (network, header))
        Path("model").touch()
        return network

    monkeypatch.setattr(console, "show_log", lambda: None)
    use()
    return use


def locate(*arguments):
    result = CliRunner().invoke(app, ["locate", "model", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def shapes(found):
    return sorted((box.label, box[2:]) for box in found.boxes)


def rows(folder="out"):
    with Path(folder, "boxes.csv").open(encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file)
    assert header == ["image", "label", "score", "x0", "y0", "x1", "y1"]
    return sorted((image, label, tuple(map(int, corners))) for image, label, _, *corners in lines)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("segments", [True, False])
@pytest.mark.parametrize("crf", [False, True])
def test_each_region_is_a_half_open_box_and_a_speck_is_not(use, segments, crf):
    use(segments=segments)
    second, speck = ("red", (10, 40, 30, 60)), ("red", (50, 2, 54, 6))
    (found,) = weakloc.load("model").locate(squares.picture(RED, BLUE, second, speck), crf=crf)
    assert shapes(found) == [BLUE, RED, second]
    assert all(0.9 < box.score <= 1 for box in found.boxes)
    expected = np.zeros((64, 128), np.uint8)
    expected[4:30, 8:40], expected[40:60, 10:30], expected[20:, 70:] = 1, 1, 3
    assert np.array_equal(found.mask(), expected)


def test_an_object_behind_a_twig_has_one_box_and_an_exact_mask(use):
    (found,) = weakloc.load("model").locate(squares.picture(("red", (8, 4, 40, 30)), ("red", (44, 10, 60, 40))))
    assert shapes(found) == [("red", (8, 4, 60, 40))]
    assert found.mask().sum() == 32 * 26 + 16 * 30


def test_a_threshold_moves_the_edge(use):
    ramp = np.zeros((8, 128, 3), np.uint8)
    ramp[..., 0] = np.linspace(0, 255, 128).round()
    for segments in (True, False):
        use(segments=segments)
        model = weakloc.load("model")
        assert [model.locate(ramp, threshold=cut)[0].boxes[0].x0 for cut in (0.25, 0.75)] == [32, 96]
    with pytest.raises(WeaklocError, match="between 0 and 1"):
        model.locate(ramp, threshold=40)


def test_a_required_class_that_wins_no_pixel_is_cut_at_half_its_peak():
    scores = np.zeros((3, 4, 6), np.float32)
    scores[0], scores[1, 1:3, 2:5], scores[1, 0, 0] = 0.7, 0.3, 0.1
    assert regions.find(scores, scores.argmax(0), [])[1] == []
    (region,) = regions.find(scores, scores.argmax(0), [1, 2])[1]
    assert (region.channel, region.corners, region.strength) == (1, (2, 1, 5, 3), pytest.approx(0.3))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_fit_a_phone_photo_as_people_see_it(use, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = squares.save("in/phone.JPG", ("red", (256, 128, 1024, 512)), size=(2048, 1024), exif=exif)
    seen = np.asarray(ImageOps.exif_transpose(Image.open(path)))[..., 1] < 64
    locate("in", "--out", "out", "--masks", "--overlays", "--copy-images")
    assert rows() == [("phone.jpg", "red", pytest.approx(Image.fromarray(seen).getbbox(), abs=4))]
    assert (np.asarray(Image.open("out/masks/phone.png")) == seen).mean() > 0.995
    assert ((np.asarray(Image.open("out/images/phone.jpg"))[..., 1] < 64) == seen).mean() > 0.995
    assert Image.open("out/overlays/phone.jpg").size == ((800, 1600) if orientation > 4 else (1600, 800))
    assert weakloc.load("model").locate(Image.open(path))[0].mask().shape == seen.shape


def test_other_tools_read_every_export_back(use):
    coco_tools = pytest.importorskip("pycocotools.coco")
    use(classes=['<red> & "é"', "green", "blue: #1"])
    squares.save("in/a, b é.png", RED, BLUE)
    squares.save("in/sub/c.png", BLUE)
    squares.save("in/empty.png")
    out = Path("VOCdevkit/VOC2012")
    locate("in", "--out", out, "--format", "csv", "--format", "VOC,coco,yolo", "--copy-images")
    expected = [
        ("a, b é.jpg", '<red> & "é"', RED[1]),
        ("a, b é.jpg", "blue: #1", BLUE[1]),
        ("sub/c.jpg", "blue: #1", BLUE[1]),
    ]
    assert rows(out) == expected

    coco, found = coco_tools.COCO(out / "boxes.json"), []
    for one in coco.loadAnns(coco.getAnnIds()):
        x, y, width, height = one["bbox"]
        image, label = coco.imgs[one["image_id"]]["file_name"], coco.cats[one["category_id"]]["name"]
        found.append((image, label, (x, y, x + width, y + height)))
    assert (sorted(found), len(coco.imgs)) == (expected, 3)

    found = []
    for image, target in VOCDetection(".", "2012", "train"):
        assert image.size == tuple(int(target["annotation"]["size"][side]) for side in ("width", "height"))
        for one in target["annotation"]["object"]:
            x0, y0, x1, y1 = (int(one["bndbox"][key]) for key in ("xmin", "ymin", "xmax", "ymax"))
            found.append((target["annotation"]["filename"], one["name"], (x0 - 1, y0 - 1, x1, y1)))
    assert sorted(found) == expected

    assert YAML(typ="safe").load(out / "data.yaml")["names"] == {0: '<red> & "é"', 1: "green", 2: "blue: #1"}
    assert (out / "labels/sub/c.txt").read_text() == "2 0.773438 0.656250 0.453125 0.687500\n"
    assert (out / "labels/empty.txt").read_text() == ""

    for path in (out, out / "boxes.json", out / "boxes.csv"):
        ours = layouts.read(path, (out / "images").absolute() if path != out else None)
        assert sorted((ours.name(photo), *box) for photo in ours.photos for box in photo.boxes) == expected


def test_known_labels_come_from_folders_or_a_file_and_limit_the_boxes(use):
    for name in ("in/Red/1.png", "in/unsorted/2.png"):
        squares.save(name, RED, BLUE)
    both = [("unsorted/2.png", *BLUE), ("unsorted/2.png", *RED)]
    locate("in", "--out", "folders")
    assert rows("folders") == [("Red/1.png", *RED), *both]
    Path("in/notes.txt").write_text("taken in May")
    with pytest.raises(WeaklocError, match=r"notes\.txt: no column names photos"):
        locate(*sorted(Path("in").iterdir()), "--out", "each")
    assert rows("each") == rows("folders")
    locate("in", "--out", "predicted", "--no-labels")
    assert len(rows("predicted")) == 4
    Path("labels.csv").write_text("image,label\n1.png,blue;heron\nelsewhere.png,red\n")
    locate("in", "--out", "file", "--labels", "labels.csv")
    assert rows("file") == [("Red/1.png", *BLUE), *both]
    Path("labels.csv").write_text("image,label\nin/Red/1.png,\nin/unsorted/2.png,red\n")
    locate("labels.csv", "--out", "listed")
    assert rows("listed") == both[1:]
    Path("labels.csv").write_text("image,label\n1.png,heron\n")
    with pytest.raises(WeaklocError, match=r"none of its classes \(heron\)"):
        locate("in", "--out", "strange", "--labels", "labels.csv")


def test_python_takes_paths_pictures_and_arrays_with_their_labels(use):
    model, picture = weakloc.load("model"), squares.picture(RED, BLUE)
    images = [
        squares.save("a.png", RED, BLUE),
        picture.convert("RGBA"),
        np.asarray(picture),
        "gone.jpg",
        np.ones((4, 4)),
    ]
    found = model.locate(images, [None, "RED", [], None, None])
    assert [one.image for one in found] == ["a.png", "1", "2", "gone.jpg", "4"]
    assert [shapes(one) for one in found] == [[BLUE, RED], [RED], [], [], []]
    assert [one.error for one in found[:3]] == [None] * 3
    assert "gone.jpg: No such file" in found[3].error
    assert "uint8" in found[4].error
    assert next(model.stream("a.png")) == found[0]
    assert shapes(model.locate(picture, "blue")[0]) == [BLUE]
    with pytest.raises(WeaklocError, match="Did you mean 'blue'"):
        model.locate(picture, ["blu"])
    with pytest.raises(WeaklocError, match="5 photos, but labels for 1"):
        model.locate(images, ["red"])


def test_an_overlay_tints_the_mask_and_leaves_the_rest(use):
    drawn = np.asarray(weakloc.load("model").locate(squares.picture(BLUE))[0].overlay())
    assert drawn[50, 100].tolist() == [0, 63, 199]  # 0.6 of blue and 0.4 of #009E73
    assert drawn[50, 70].tolist() == [0x00, 0x9E, 0x73]
    assert drawn[50, 20].tolist() == [128] * 3


def test_an_unreadable_photo_is_named_and_the_rest_are_kept(use):
    squares.save("in/good.png", RED)
    Path("in/cut.jpg").write_bytes(squares.save("whole.jpg", RED).read_bytes()[:700])
    Path("in/text.PNG").write_text("no picture")
    with pytest.raises(WeaklocError, match=r"(?s)cut\.jpg: cannot decode.*text\.PNG: not an image"):
        locate("in", "--out", "out", "--format", "csv,yolo")
    assert rows() == [("good.png", *RED)]
    assert [path.name for path in Path("out/labels").glob("*.txt")] == ["good.txt"]
    with pytest.raises(WeaklocError, match="typo: No such file"):
        locate("typo", "--out", "out", "--overwrite")
    assert rows() == [("good.png", *RED)]


def test_nothing_is_overwritten_unasked_and_never_a_photo(use):
    network = use()
    squares.save("in/images/a.jpg", RED)
    Path("in/boxes.csv").write_text("mine")
    before = contents("in")
    with pytest.raises(WeaklocError, match=r"boxes\.csv exists.*--overwrite"):
        locate("in/images", "--out", "in", "--masks")
    with pytest.raises(WeaklocError, match="the photos themselves"):
        locate("in/images", "--out", "in", "--copy-images", "--overwrite")
    assert (contents("in"), network.seen) == (before, 0)
    locate("in/images", "--out", "in", "--overwrite")
    assert len(rows("in")) == 1


@pytest.mark.parametrize("out", ["in", "in/found"])
def test_results_among_the_photos_are_not_taken_for_photos_or_labels(use, out):
    truth = squares.class_folders("in", each=1)
    for _ in range(2):
        locate("in", "--out", out, "--format=csv,voc,coco", "--overlays", "--masks", "--overwrite")
        assert [image for image, *_ in rows(out)] == sorted(truth)
    assert layouts.read(Path("in")).origin.startswith("the folders")


def test_photos_with_one_stem_keep_their_own_files_and_a_name_stays_text(use):
    squares.save("in/a.png", RED)
    squares.save("in/A.bmp", BLUE)
    squares.save("in/=1+1.png", RED)
    squares.save(os.fsdecode(b"in/\xe9{0}.png"))
    locate("in", "in/a.png", "--out", "out", "--format", "csv,voc,coco,yolo")
    assert [image for image, *_ in rows()] == ["'=1+1.png", "A.bmp", "a.png"]
    assert [Path(f"out/labels/{name}.txt").read_text()[0] for name in ("a.png", "A.bmp")] == ["0", "2"]


def test_a_mask_holds_more_than_255_classes(use):
    use(classes=[f"class {number}" for number in range(300)])
    locate(squares.save("a.png", BLUE), "--out", "out", "--masks")
    mask = np.asarray(Image.open("out/masks/a.png"))
    assert (mask.dtype, mask[30, 100], mask[0, 0]) == (np.uint16, 3, 0)


def test_an_interrupted_run_carries_on_and_redoes_what_changed(use, monkeypatch):
    network, stage = use(), writing._stage
    for number in range(9):
        squares.save(f"in/{number}.png", RED)

    def interrupted(found, *rest):
        if found.image == "7.png":
            raise KeyboardInterrupt
        return stage(found, *rest)

    arguments = ["in", "--format", "csv,coco,voc", "--masks", "--out"]
    with monkeypatch.context() as patch:
        patch.setattr(writing, "_stage", interrupted)
        assert CliRunner().invoke(app, ["locate", "model", *arguments, "out"]).exit_code
    assert list(Path("out").glob("[!.]*")) == []
    squares.save("in/5.png", BLUE)
    network.seen = 0
    locate(*arguments, "out")
    assert network.seen == 4
    locate(*arguments, "unbroken")
    assert contents("out") == contents("unbroken")


def test_two_runs_cannot_share_a_folder(use):
    with scratch.held(Path("out", writing.STAGING)), pytest.raises(WeaklocError, match="another weakloc"):
        locate(squares.save("a.png"), "--out", "out")


def test_only_a_few_photos_are_read_ahead(use):
    network = use()
    frames = (squares.picture(RED) for _ in range(100))
    assert shapes(next(weakloc.load("model").stream(frames))) == [RED]
    assert network.seen <= 8
    assert len(list(frames)) > 80


def test_a_file_that_is_no_model_is_refused():
    Path("model.pt").write_bytes(b"\x80\x04 a pickle")
    for name, cause in (("model.pt", "cannot read this checkpoint"), ("gone", "no such model")):
        with pytest.raises(WeaklocError, match=f"{name}: {cause}"):
            weakloc.load(name)
