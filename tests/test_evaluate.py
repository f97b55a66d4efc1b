"""`weakloc evaluate`, as a researcher with maps of their own runs it."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests import oracle
from weakloc.cli import main
from weakloc.metrics import external

WIDTH, HEIGHT = 500, 400
BOXES = {"owls/a.jpg": (100, 40, 299, 239), "owls/b c.v2.JPEG": (250, 200, 449, 359)}
A, B = (f"maps/{id_}.npy" for id_ in BOXES)


def perfect(box, width=224, height=224):
    x0, y0, x1, y1 = np.multiply(box, [width / WIDTH, height / HEIGHT] * 2).astype(int)
    scores = np.zeros((height, width))
    scores[y0 : y1 + 1, x0 : x1 + 1] = 1
    return scores


def save_maps(draw):
    for id_, box in BOXES.items():
        np.save(f"maps/{id_}.npy", draw(box))


@pytest.fixture(autouse=True)
def _files(_isolated):
    Path("maps/owls").mkdir(parents=True)
    Path("meta").mkdir()
    Path("meta/image_ids.txt").write_text("\n".join(BOXES))
    Path("meta/image_sizes.txt").write_text("".join(f"{id_},{WIDTH},{HEIGHT}\n" for id_ in BOXES))
    Path("meta/localization.txt").write_text("".join("{},{},{},{},{}\n".format(id_, *b) for id_, b in BOXES.items()))
    save_maps(perfect)


@pytest.fixture
def run(monkeypatch, capsys):
    """What the command prints, and its exit status or message."""

    def run(*options, maps="maps"):
        monkeypatch.setattr(sys, "argv", ["weakloc", "evaluate", maps, "meta", *options])
        with pytest.raises(SystemExit) as stopped:
            main()
        return capsys.readouterr().out, stopped.value.code

    return run


@pytest.fixture
def scored(run):
    def scored(*options, **places):
        printed, status = run("--json", *options, **places)
        assert status == 0
        return json.loads(printed)

    return scored


@pytest.fixture
def refusal(run):
    def refusal(*options, **places):
        printed, message = run(*options, **places)
        assert not printed
        return message

    return refusal


def test_json_names_each_metric_with_its_threshold(scored):
    assert scored("--threshold", "0.2") == {
        "max_box_acc": 100,
        "max_box_acc_v2": 100,
        "gt_known_loc": 100,
        "pxap": None,
        "intervals": {name: [100, 100] for name in ("gt_known_loc", "max_box_acc", "max_box_acc_v2")},
        "n": 2,
        "constant_maps": 0,
        "non_finite_maps": 0,
        "unscaled_maps": 0,
        "protocol": "wsolevaluation",
        "threshold": 0.2,
        "best_threshold": 0.5,
        "v2_by_iou": {level: {"value": 100, "threshold": 0.5} for level in ("0.3", "0.5", "0.7")},
    }


def test_text_names_them_too(run):
    np.save(B, np.zeros((224, 224)))
    printed, _ = run("--threshold", "0.12", "--protocol", "ts_cam")
    assert printed.splitlines() == [
        "GT-known      50.00  (0.0 to 100.0)  at threshold 0.12",
        "MaxBoxAcc     50.00  (0.0 to 100.0)  at the best threshold for these images, 0.5",
        "MaxBoxAccV2   50.00  (0.0 to 100.0)  at the best for each IoU level, 0.5, 0.5, 0.5",
        "In percent, with 95% intervals. Protocol: ts_cam. Images: 2. Constant maps: 1. Non-finite maps: 0.",
    ]


def test_both_namings_and_an_archive_give_the_same(scored):
    expected = scored("--curves")
    np.savez_compressed("all.npz", **{id_: perfect(box) for id_, box in BOXES.items()})
    assert scored("--curves", maps="all.npz") == expected
    Path(B).rename("maps/owls/b c.v2.npy")
    assert scored("--curves") == expected
    assert expected["curves"]["largest"]["0.7"] == 1000 * [2]


def test_absolute_ids_are_looked_up_inside_the_folder(scored):
    for path in Path("meta").iterdir():
        path.write_text(path.read_text().replace("owls/", "/owls/"))
    assert scored()["max_box_acc"] == 100


@pytest.mark.parametrize("size", [(WIDTH, HEIGHT), (384, 384), (28, 28), (100, 800)])
@pytest.mark.parametrize("protocol", ["wsolevaluation", "ts_cam"])
def test_a_perfect_map_of_another_size_is_still_perfect(scored, size, protocol):
    save_maps(lambda box: perfect(box, *size))
    found = scored("--protocol", protocol, "--threshold", "0.5")
    assert (found["max_box_acc"], found["max_box_acc_v2"], found["gt_known_loc"]) == (100, 100, 100)


def test_a_networks_map_scores_the_same_raw_or_normalized(scored):
    rng = np.random.default_rng(0)
    raw = {box: 9 * perfect(box, 7, 7) + rng.normal(size=(7, 7)) for box in BOXES.values()}
    truth = {box: np.array([box]) * 224 // [WIDTH, HEIGHT, WIDTH, HEIGHT] for box in raw}
    expected = sum(oracle.correct(oracle.normalized(scores), truth[box]) for box, scores in raw.items())
    save_maps(raw.get)
    from_raw = scored("--curves", "--normalize")["curves"]
    assert [list(from_raw[contours].values()) for contours in ("largest", "any")] == expected.tolist()
    save_maps(lambda box: (raw[box] - raw[box].min()) / np.ptp(raw[box]))
    assert scored("--curves")["curves"] == from_raw


@pytest.mark.parametrize(
    "convert",
    [
        lambda scores: scores.astype(np.float16),
        lambda scores: scores.astype(">f4"),
        lambda scores: scores.astype(bool),
        lambda scores: scores.astype(np.int64),
        lambda scores: (255 * scores).astype(np.uint8),
        lambda scores: scores[None, None],
        lambda scores: scores[..., None],
        np.asfortranarray,
    ],
)
@pytest.mark.parametrize("options", [(), ("--normalize",)])
def test_the_type_and_layout_of_an_array_do_not_matter(scored, convert, options):
    expected = scored("--curves")
    save_maps(lambda box: convert(perfect(box)))
    assert scored("--curves", *options) == expected


def test_maps_with_a_narrow_range_are_pointed_out(run, scored):
    save_maps(lambda box: perfect(box) / 1000)  # as attention is: all of it is below one 8-bit level
    assert (scored()["max_box_acc"], scored()["unscaled_maps"]) == (0, 2)
    assert "do not span 0 to 1: 2." in run()[0]
    assert (scored("--normalize")["max_box_acc"], scored("--normalize")["unscaled_maps"]) == (100, 0)


def test_raw_maps_that_are_not_finite_are_counted_as_misses(scored):
    np.save(B, np.full((14, 14), np.nan))
    found = scored("--normalize")
    assert (found["max_box_acc"], found["non_finite_maps"], found["n"]) == (50, 1, 2)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


MALFORMED = {
    "not a readable .npy array: EOF": b"",
    "not a readable .npy array: the magic string": b"0.1,0.2\n0.3,0.4\n",
    "not a readable .npy array: Failed to read all data": npy(np.zeros((9, 9)))[:-8],
    "Object arrays cannot be loaded": npy(np.array({"cam": 1})),
    "has shape (3, 9, 9)": npy(np.zeros((3, 9, 9))),
    "has shape (196,)": npy(np.zeros(196)),
    "has shape (0, 9)": npy(np.zeros((0, 9))),
    "holds complex128": npy(np.zeros((9, 9), complex)),
    "NaN or infinity": npy(np.array([[0, np.nan]])),
    "from -2.0 to 7.5, outside [0, 1]. For raw maps, add --normalize": npy(np.array([[-2, 7.5]])),
    "from 0.0 to 1.0000001,": npy(np.array([[0, 1.0000001]], np.float32)),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_map_is_named_with_the_cause(refusal, cause):
    Path(B).write_bytes(MALFORMED[cause])
    message = refusal()
    assert message.startswith(f"weakloc: {B}: ")
    assert cause in message


def test_a_map_past_the_limit_is_refused_unread(refusal):
    with Path(B).open("wb") as file:
        file.truncate(2 * external.MOST_MAP_BYTES)
    assert f"{B}: a map may take 512 MiB at most" in refusal()


def test_a_damaged_archive_is_named(refusal):
    np.savez("all.npz", **{id_: perfect(box) for id_, box in BOXES.items()})
    content = bytearray(Path("all.npz").read_bytes())
    content[5000] ^= 1
    Path("all.npz").write_bytes(content)
    assert "all.npz: owls/a.jpg.npy: not a readable .npy array: Bad CRC" in refusal(maps="all.npz")


def test_all_missing_maps_are_named_at_once(refusal):
    Path(A).unlink()
    Path(B).unlink()
    assert refusal().splitlines()[1:] == [
        "  owls/a.jpg has no map: looked for owls/a.jpg.npy and owls/a.npy",
        "  owls/b c.v2.JPEG has no map: looked for owls/b c.v2.JPEG.npy and owls/b c.v2.npy",
    ]


def test_it_never_guesses_between_maps(refusal):
    shutil.copy(A, "maps/owls/a.npy")
    assert "owls/a.jpg has two maps" in refusal()
    Path(A).unlink()
    for path in Path("meta").iterdir():
        path.write_text(path.read_text().replace("b c.v2.JPEG", "a.png"))
    assert "owls/a.npy could be the map of owls/a.jpg or of owls/a.png" in refusal()


def test_wrong_arguments_are_explained(refusal):
    assert "nowhere: no such folder or file" in refusal(maps="nowhere")
    assert "not a folder of .npy maps, nor an .npz file" in refusal(maps=A)
    assert "at least 0 and below 1, not 20" in refusal("--threshold", "20")
    assert "Did you mean 'ts_cam'?" in refusal("--protocol", "ts-cam")
    assert "lists boxes, not masks" in refusal("--masks", "maps")


@pytest.mark.parametrize("name", ["image_ids.txt", "image_sizes.txt", "localization.txt"])
@pytest.mark.parametrize("content", [None, b"", b"owls/a.jpg,1\n", "owls/a.jpg".encode("utf-16")])
def test_missing_or_malformed_metadata_is_named(refusal, name, content):
    Path("meta", name).unlink()
    if content is not None:
        Path("meta", name).write_bytes(content)
    assert name in refusal()


def test_masks_give_pxap(scored, refusal):
    Path("truth").mkdir()
    for name, box in zip("ab", BOXES.values(), strict=True):
        Image.fromarray(perfect(box) > 0).save(f"truth/{name}.png")
    Path("meta/localization.txt").write_text("owls/a.jpg,a.png,\nowls/b c.v2.JPEG,b.png,\n")
    assert (scored()["pxap"], scored()["max_box_acc"]) == (100, None)

    shutil.copytree("truth", "copy")
    assert "Name it with --masks" in refusal()
    assert scored("--masks", "copy")["pxap"] == 100
    Path("copy/b.png").write_text("<html>")
    assert "copy/b.png: not an image" in refusal("--masks", "copy")
    Path("copy/b.png").unlink()
    assert "masks are missing:\n  copy/b.png" in refusal("--masks", "copy")
