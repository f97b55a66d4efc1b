"""Annotation lists, as datasets ship them and as people save them again."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from weakloc.data import listfile
from weakloc.data.metadata import read_metadata
from weakloc.errors import WeaklocError

FILES = {
    "image_ids": "b.jpg\nx/a 1.jpg\n",
    "image_sizes": "x/a 1.jpg,500,400\nb.jpg,300,200\n",
    "localization": "b.jpg,1,2,30,40\nx/a 1.jpg,5,6,500,80\nunlisted.jpg,9,9,1,1\nb.jpg,10,20,31,41\n",
}
HEADERS = {"image_ids": "image_id", "image_sizes": "Image,Width,Height", "localization": "image,xmin,ymin,xmax,ymax"}
SAVED = {
    "as shipped": lambda text, _: text,
    "windows": lambda text, _: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text, _: text.replace(",", ";"),
    "tabs": lambda text, _: text.replace(",", "\t"),
    "spaces after commas": lambda text, _: text.replace(",", ", "),
    "empty rows and cells": lambda text, _: text.replace("\n", ",,\n,,,\n\n"),
    "quoted cells": lambda text, _: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "quoted lines": lambda text, _: '"' + text.strip().replace("\n", '"\n"') + '"',
    "decimals": lambda text, _: text.replace("0\n", "0.0\n"),
    "decimal commas": lambda text, _: text.replace(",", ";").replace("0\n", "0,0\n"),
    "header": lambda text, header: f"{header}\n{text}",
    "title": lambda text, header: f"Our test split, v1.2\n\n{header}\n{text}",
}
CUB = {"id": listfile.whole, "path": str}


def read(**changed):
    Path("meta").mkdir(exist_ok=True)
    for name, text in (FILES | changed).items():
        Path("meta", f"{name}.txt").write_bytes(text.encode())
    return read_metadata(Path("meta"))


def keyed(text, columns):
    Path("list.txt").write_text(text)
    return listfile.read_keyed(Path("list.txt"), columns)


@pytest.mark.parametrize("way", SAVED)
def test_metadata_reads_the_same_however_it_was_saved(way):
    found = read(**{name: SAVED[way](text, HEADERS[name]) for name, text in FILES.items()})
    assert [(image.id, image.size, image.corners.tolist()) for image in found] == [
        ("b.jpg", (300, 200), [[1, 2, 30, 40], [10, 20, 31, 41]]),
        ("x/a 1.jpg", (500, 400), [[5, 6, 500, 80]]),
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("image_ids", "lost.png\nb.jpg", "'lost.png' has no box"),  # not to be taken for a title
        ("image_ids", "b.jpg\nTotal", "'Total' has no box"),
        ("image_ids", "b.jpg\nb.jpg", "'b.jpg' is listed 2 times"),
        ("image_sizes", "b.jpg,300,200", "'x/a 1.jpg' has no positive width and height"),
        ("image_sizes", "b.jpg,300,200\nb.jpg,200,300", "b.jpg is listed twice"),
        ("image_sizes", "b.jpg,300,200\nx/a 1.jpg,224,224", "far outside its size of 224 x 224"),
        ("image_sizes", "name,height,width\nb.jpg,200,300", "line 1: the columns must be in the order"),
        ("image_sizes", "b.jpg;1,300;200\nx/a 1.jpg;500;400", "line 1: expected id, width, height"),
        ("localization", "b.jpg,50,50,20,20\nx/a 1.jpg,1,1,9,9", "'b.jpg' has a box that ends before it starts"),
        ("localization", "b.jpg,0.1,0.1,0.9,1\nx/a 1.jpg,0,0,0.5,0.5", "in pixels, not fractions"),
        ("localization", "b.jpg,1,2,nan,4\nx/a 1.jpg,1,1,9,9", "line 1: expected id, x0, y0, x1, y1"),
        ("localization", "b.jpg,1,1,9,9\n\nx/a 1.jpg,1,1,9", "line 3: expected id, x0, y0, x1, y1"),
        ("localization", "b.jpg,7,1,1,9,9", "or masks .* its last line is 'b.jpg,7,1,1,9,9'"),
        ("localization", "b.jpg,300,200", "expected boxes .* or masks"),
        ("localization", "", "it is empty"),
    ],
)
def test_metadata_that_would_give_a_wrong_score_is_refused(name, text, cause):
    with pytest.raises(WeaklocError, match=cause):
        read(**{name: text})


def test_a_first_id_without_an_extension_is_never_taken_for_a_title():
    with pytest.raises(WeaklocError, match="'lost' has no box"):
        read(image_ids="lost\nb", image_sizes="b,9,9", localization="b,1,1,5,5")


def test_a_mask_is_the_union_of_instances_less_what_is_ignored():
    for name, row in {"one": [9, 0, 0, 0], "two": [0, 255, 0, 0], "ignore": [0, 1, 1, 0]}.items():
        Image.fromarray(np.array([row], np.uint8)).save(f"{name}.png")
    (image,) = read(image_ids="b.jpg", image_sizes="", localization="b.jpg,one.png,ignore.png\nb.jpg,two.png,\n")
    assert image.mask(8).tolist() == 8 * [[1, 1, 1, 1, 255, 255, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "1 a/b.jpg\n2 c.jpg\n",
        "1   a/b.jpg  \n\n2 c.jpg",
        "1 a/b.jpg,\n2 c.jpg,\n",
        '"1 a/b.jpg"\n"2 c.jpg"\n',
        "Birds\nid,path\n1.0,a/b.jpg\n2.0,c.jpg\n2,c.jpg\n",
    ],
)
def test_cubs_lists_read_the_same_however_they_were_saved(text):
    assert keyed(text, CUB) == {1: ("a/b.jpg",), 2: ("c.jpg",)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1 a.jpg\n2.5 b.jpg", "line 2: expected id, path"), ("<html>", "no line holds id, path")],
)
def test_a_list_that_does_not_fit_is_refused(text, cause):
    with pytest.raises(WeaklocError, match=f"list.txt.*{cause}"):
        keyed(text, CUB)
