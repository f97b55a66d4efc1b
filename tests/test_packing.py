from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.test_images import saved, with_orientation
from weakloc.data import images, pack
from weakloc.data.pack import write_pack
from weakloc.data.packed import Pack
from weakloc.data.records import Box, Grouped, Listing, Record
from weakloc.data.resized import ResizedImages
from weakloc.errors import WeaklocError

FOLDER = Path("pack")


@pytest.fixture(autouse=True)
def _small_shards(monkeypatch):
    monkeypatch.setattr(pack, "SHARD_IMAGES", 3)


def record(number, content=None, **fields):
    path = Path(f"{number}.jpg")
    path.write_bytes(content or saved(Image.new("RGB", (20 + number, 10), (number, 0, 0)), "PNG"))
    return replace(Record(f"é, {number}", path, (number % 2,), ("train",)), **fields)


def packed(records, **fields):
    write_pack(Listing(["a", "b"], records, **fields), FOLDER, "Test", "identity")
    return Pack(FOLDER)


def test_everything_comes_back_across_shards():
    records = [
        record(
            n,
            labels=(0, 1)[: n % 3],
            splits=("all", "odd") if n % 2 else ("all",),
            boxes=tuple(Box(k % 2, (k, 1, k + 2, 5), k == 1, k == 2) for k in range(n % 4)),
            mask=(lambda n=n: np.full((10, 20 + n), n % 2, np.uint8)) if n > 4 else None,
            keypoints=((1, n, 2.5),) * (n % 2),
            unsure=(1,) * (n == 6),
        )
        for n in range(8)
    ]
    groups = [(len(part), lambda part=part: part) for part in (records[:2], [], records[2:7], records[7:])]
    found = packed(Grouped(groups), notes={"keypoints": ["beak", "tail"]})
    assert sorted(path.name for path in FOLDER.iterdir()) == [
        "index.safetensors",
        *map("shard-000{}.bin".format, "012"),
    ]
    assert (found.splits, found.split("odd").tolist()) == (["all", "odd"], [1, 3, 5, 7])
    assert found.has_mask(np.arange(8)).tolist() == [False] * 5 + [True] * 3
    assert np.array_equal(found.mask(7), np.ones((10, 27)))
    for n, given in enumerate(records):
        assert (found.ids[n], found.content(n), found.size(n)) == (given.id, given.image.read_bytes(), (20 + n, 10))
        assert (tuple(found.labels(n)), tuple(found.unsure(n))) == (given.labels, given.unsure)
        assert tuple(found.objects(n)) == given.boxes
        assert found.keypoints(n) == ({"tail": (n, 2.5)} if n % 2 else {})


def test_processes_read_in_any_order():
    records = [record(n) for n in range(8)]
    found, order = packed(records), np.random.default_rng(0).integers(8, size=40)
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        assert list(pool.map(found.content, order)) == [records[row].image.read_bytes() for row in order]


def test_an_interrupted_packing_goes_on_from_its_last_shard():
    def interrupt():
        raise KeyboardInterrupt

    records = [record(n) for n in range(8)]
    originals = [given.image.read_bytes() for given in records]
    with pytest.raises(KeyboardInterrupt):
        packed([*records[:7], replace(records[7], mask=interrupt)])
    assert not (FOLDER / "index.safetensors").exists()
    for given in records[:6]:
        given.image.unlink()
    assert list(map(packed(records).content, range(8))) == originals


def test_shards_of_other_data_are_not_taken_over():
    with pytest.raises(ZeroDivisionError):
        write_pack(Listing(["a", "b"], [*map(record, range(3)), record(3, mask=lambda: 1 / 0)]), FOLDER, "Test", "old")
    records = [record(n, saved(Image.new("L", (5, 5)), "PNG")) for n in range(4)]
    assert packed(records).size(0) == (5, 5)


def test_every_bad_file_is_named_at_once():
    records = [
        record(0),
        record(1, saved(Image.effect_noise((64, 64), 50), "JPEG")[:-300]),
        record(2, image=Path("gone.jpg")),
        record(3, size=(10, 23)),
        record(4, boxes=(Box(0, (30, 0, 40, 5)),)),
        record(5, mask=lambda: np.zeros((3, 4), np.uint8)),
        record(6, mask=lambda: np.full((10, 26), 7, np.uint8)),
        record(7, problem="7.xml: no element found"),
    ]
    with pytest.raises(WeaklocError) as raised:
        packed(records)
    heading, truncated, *others = str(raised.value).split("\n  ")
    assert (heading, truncated[:56]) == (
        "Test has bad files:",
        "1.jpg: cannot decode this image: image file is truncated",
    )
    assert others == [
        "gone.jpg: No such file or directory",
        "3.jpg: it is 23 x 10, but its annotation says 10 x 23",
        "4.jpg: its box (30, 0, 40, 5) is empty, or outside its 24 x 10 pixels",
        "5.jpg: it is 25 x 10, but its mask is 4 x 3",
        "6.jpg: its mask holds 7, but only 0 to 1 and 255 have a meaning",
        "7.xml: no element found",
    ]
    assert not FOLDER.exists()


def test_an_id_cannot_come_twice():
    with pytest.raises(WeaklocError, match="é, 0 is listed 2 times"):
        packed([*map(record, range(4)), record(4, id="é, 0")])


def test_boxes_are_clipped_and_loose_ones_are_scaled(caplog):
    boxes = (Box(0, (-2, 4, 50, 8)), Box(0, (60, 0, 70, 5)))
    found = packed([record(0, boxes=boxes[:1]), record(1, boxes=boxes, size=(42, 40), loose_boxes=True)])
    assert (found.boxes(0, 0).tolist(), found.boxes(1, 0).tolist()) == ([[0, 4, 20, 8]], [[0, 1, 21, 2]])
    assert "é, 1: it is 21 x 10, but its annotation says 42 x 40" in caplog.text


def bright_box(pixels):
    ys, xs = np.nonzero(np.asarray(pixels) > 127)
    return [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]


@pytest.mark.parametrize("orientation", [1, 5, 6, 7, 8])
@pytest.mark.parametrize("changes", [{}, {"upright": True}, {"upright": True, "longest_side": 32}])
def test_a_box_a_mask_and_a_keypoint_stay_on_their_object(orientation, changes):
    mask = np.zeros((40, 64), np.uint8)
    mask[4:16, 8:24] = 1
    content = with_orientation(Image.fromarray(mask * 255), orientation)
    given = record(0, content, boxes=(Box(0, (8, 4, 24, 16)),), mask=lambda: mask, keypoints=((0, 16, 10),))
    found = packed([given], notes={"keypoints": ["centre"]}, **changes)
    picture = images.decode(found.content(0))
    width, height = (32, 20) if "longest_side" in changes else (64, 40)
    assert found.size(0) == picture.size == ((height, width) if changes and orientation > 4 else (width, height))
    box = x0, y0, x1, y1 = bright_box(picture.convert("L"))
    assert found.boxes(0, 0).tolist() == [box] == [bright_box(found.mask(0) * 255)]
    assert found.keypoints(0) == {"centre": ((x0 + x1) / 2, (y0 + y1) / 2)}
    assert (found.content(0) == content) == (not changes or (orientation == 1 and "longest_side" not in changes))


@pytest.mark.parametrize(("orientation", "size"), [(6, (40, 64)), (6, None), (3, (64, 40)), (2, None)])
def test_boxes_that_were_drawn_on_the_upright_photo_stay_on_their_object(orientation, size):
    pixels = np.zeros((40, 64), np.uint8)
    pixels[4:16, 8:24] = 255
    content = with_orientation(Image.fromarray(pixels), orientation)
    box = bright_box(images.decode(content, upright=True).convert("L"))
    found = packed([record(0, content, boxes=(Box(0, tuple(box)),), size=size)], upright=True)
    assert found.boxes(0, 0).tolist() == [box] == [bright_box(images.decode(found.content(0)).convert("L"))]


def test_the_cache_changes_no_pixel_and_keeps_to_its_limit(monkeypatch):
    found, rows = packed([record(n) for n in range(4)]), np.array([3, 1])
    cached = ResizedImages(found, rows, 8, Path("cache"))
    monkeypatch.setenv("WEAKLOC_CACHE_GIB", "0")
    direct = ResizedImages(found, rows, 8, Path("no cache"))
    assert (cached.is_cached, direct.is_cached) == (True, False)
    assert np.array_equal(cached[np.arange(2)], direct[np.arange(2)])
    assert cached[np.arange(2)][:, 0, 0, 0].tolist() == [3, 1]
