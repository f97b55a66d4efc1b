import io
import tarfile
import time

import numpy as np
import pytest
from PIL import Image

from weakloc.data.images import decode_indices
from weakloc.errors import WeaklocError
from weakloc.export.indexed_png import PALETTE, encode_mask
from weakloc.export.voc_archive import write_segmentation_archive

MASKS = {"2008_000006": np.array([[0, 1, 20], [15, 15, 0]]), "2008_000011": np.zeros((5, 4), np.uint8)}


def pairs():
    return ((image, encode_mask(mask)) for image, mask in MASKS.items())


def test_palette_has_the_known_colours():
    known = {0: [0, 0, 0], 1: [128, 0, 0], 2: [0, 128, 0], 15: [192, 128, 128], 20: [0, 64, 128], 255: [224, 224, 192]}
    assert {index: PALETTE[index].tolist() for index in known} == known


def test_palette_is_that_of_the_official_masks(samples):
    with Image.open(next((samples / "VOCdevkit/VOC2007/SegmentationClass").glob("*.png"))) as official:
        assert official.getpalette() == PALETTE.ravel().tolist()


@pytest.mark.parametrize("mask", [np.arange(256).reshape(8, 32).T, np.eye(3, dtype=bool), np.zeros((1, 1), np.uint8)])
def test_any_mask_is_8_bit_indexed_and_reads_back(mask):
    png = encode_mask(mask)
    assert (png[24], png[25]) == (8, 3)  # the header's bit depth and colour type
    assert Image.open(io.BytesIO(png)).getpalette() == PALETTE.ravel().tolist()
    assert np.array_equal(decode_indices(png), mask)


@pytest.mark.parametrize("mask", [np.array([[256]]), np.array([[-1]]), np.ones((2, 2)), np.ones((2, 2, 3), np.uint8)])
def test_what_a_png_cannot_hold_is_refused(mask):
    with pytest.raises(WeaklocError, match="mask"):
        encode_mask(mask)


def test_reopened_archive_has_the_exact_tree_and_the_masks(tmp_path):
    write_segmentation_archive(tmp_path / "a.tgz", pairs(), 2012, "test")
    folder = "results/VOC2012/Segmentation/comp6_test_cls"
    with tarfile.open(tmp_path / "a.tgz", "r:gz") as archive:
        parents = ["results", "results/VOC2012", "results/VOC2012/Segmentation", folder]
        assert archive.getnames() == parents + [f"{folder}/{image}.png" for image in MASKS]
        for image, mask in MASKS.items():
            assert np.array_equal(decode_indices(archive.extractfile(f"{folder}/{image}.png").read()), mask)


def test_archive_depends_on_neither_time_nor_name(tmp_path, monkeypatch):
    write_segmentation_archive(tmp_path / "a.tgz", pairs(), 2007, "val")
    monkeypatch.setattr(time, "time", lambda: 1e9)
    write_segmentation_archive(tmp_path / "b.tgz", pairs(), 2007, "val")
    assert (tmp_path / "a.tgz").read_bytes() == (tmp_path / "b.tgz").read_bytes()


@pytest.mark.parametrize(("masks", "cause"), [([("a", b"1"), ("a", b"2")], "twice"), ([], "no results")])
def test_a_failure_leaves_the_old_archive(tmp_path, masks, cause):
    path = tmp_path / "a.tgz"
    path.write_bytes(b"old")
    with pytest.raises(WeaklocError, match=cause):
        write_segmentation_archive(path, masks, 2012, "val")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
