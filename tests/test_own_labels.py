"""Labels as people save them."""

import json
import unicodedata
from pathlib import Path

import pytest

from tests import squares
from weakloc.data.own import layouts
from weakloc.data.readers import photos as reader
from weakloc.errors import WeaklocError

NAMES = ["a 1, été.JPG", "b.png", "sub/c.jpg"]
CLEAN = 'image,label\n"a 1, été.JPG",cat\nb.png,cat\nb.png,dog\nsub/c.jpg,dog\n'
EXPECTED = {"a 1, été.JPG": ("cat",), "b.png": ("cat", "dog"), "sub/c.jpg": ("dog",)}


def labels(path, **options):
    collection = layouts.read(Path(path), **options)
    return {collection.name(photo): photo.labels for photo in collection.photos}


def from_text(text, encoding="utf-8"):
    for name in NAMES:
        squares.save(Path("photos", name))
    Path("photos/labels.csv").write_bytes(text.encode(encoding))
    return labels("photos/labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        "My photos\nTaken in May, 2024\n\n" + CLEAN,
        CLEAN.partition("\n")[2],
        "Photos of 2024,\n" + CLEAN.partition("\n")[2],
        CLEAN.replace("image,label", " Image , LABEL "),
        CLEAN.replace("image,label", "Foto,Tier"),
        CLEAN + "image,label\nb.png,dog\n",
        CLEAN.replace("b.png,dog", "B.PNG,Dog ") + "b.png,dog\n",
        CLEAN.replace("sub/c.jpg", "sub\\c.jpg"),
        CLEAN.replace("sub/c.jpg", "c").replace("b.png", "./b.png"),
        unicodedata.normalize("NFD", CLEAN),
        "sep=;\nimage;label;\na 1, été.JPG;cat;\nb.png;cat;\nb.png;dog;\n;;\nsub/c.jpg;dog;\n",
        "class\tfile name\ncat\ta 1, été.JPG\ncat|dog\tb.png\ndog\tsub/c.jpg\n",
        'id,filename,labels,note\n1,"a 1, été.JPG",cat,"two\nlines"\n2,b.png,cat;dog,\n3,sub/c.jpg,dog,\n',
        "image;label\na 1, été.JPG;cat\nb.png;cat, dog\nsub/c.jpg;dog\n",
        "image;tags\na 1, été;cat\nb;cat dog\nc;dog\n",
        "image;label\na 1, été.JPG;cat\nb.png;cat;dog\nsub/c.jpg;dog\n",
        "image;label1;label2\na 1, été.JPG;cat;\nb.png;cat;dog\nsub/c.jpg;dog\n",
        ";image;cat;dog\n0;a 1, été.JPG;1;0\n1;b.png;TRUE;1.0\n2;sub/c.jpg;;x\n",
    ],
)
def test_a_csv_reads_the_same_however_it_is_saved(text):
    assert from_text(text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column names photos"),
        ("image,label\n", "no column names photos"),
        ("image,colour,age\nb.png,grey,3\n", "which of the columns image, colour, age"),
        ("image,label\nb.png,cat\n,dog\n", "line 3: it names no photo"),
        ("image,label\nb.png,cat\nb.png,cat\na 1, été.JPG,cat\n", "line 4: .* in quotes"),
        ("image,label,note\nb.png,cat,dog,blurred\n", "line 2 has more cells"),
        ('image,label\nb.png,"cat\nsub/c.jpg,dog\n', "quotation mark"),
        ("b.png,1,0\n", "needs a header"),
        ("image,cat,dog\nb.png,1,0\nc.jpg,0,NA\n", "line 3 has 'NA' under dog"),
        ("image,label\nx.jpg,cat\n", "none of its photos was found"),
        ("image,label,x0,y0,x1,y1\nb.png,cat,1,2,3,\n", "line 2: a box has one label and four numbers"),
    ],
)
def test_an_unclear_csv_is_refused_with_the_cause(text, cause):
    with pytest.raises(WeaklocError, match=rf"labels\.csv.*{cause}"):
        from_text(text)


def test_another_encoding_is_named():
    with pytest.raises(WeaklocError, match="UTF-8"):
        from_text(CLEAN, "cp1252")


def test_commas_and_spaces_stay_in_a_class_name_and_no_label_means_none():
    found = from_text('image,label\nb.png,"gull, herring"\nc.jpg,great tit\n"a 1, été.JPG",\n')
    assert found == {"a 1, été.JPG": (), "b.png": ("gull, herring",), "sub/c.jpg": ("great tit",)}


def test_a_name_that_two_photos_have_is_refused_unless_their_folder_is_given():
    squares.save("photos/other/c.jpg")
    with pytest.raises(WeaklocError, match=r"line 2: 'c\.jpg' could be .*other.* or .*sub"):
        from_text("image,label\nc.jpg,cat\n")
    assert layouts.read(Path("photos/labels.csv"), Path("photos/sub").absolute()).root.name == "sub"


def test_class_folders_pass_over_litter_and_other_files():
    for name in ("train/1.JPG", "train/May/2.png", "bus/1.jpg", "bus/._1.jpg", "__MACOSX/bus/1.jpg", "cover.jpg"):
        squares.save(Path("photos", name))
    Path("photos/.DS_Store").touch()
    Path("photos/credits.csv").write_text("image,photographer\nbus/1.jpg,unknown\n")
    Path("photos/bus/1.jpg.json").write_text('{"title": "1.jpg"}')
    Path("photos/bus/1.xml").write_text("<camera/>")
    write_xml("photos/train/1.xml", "a box that someone drew")
    assert labels("photos") == {"bus/1.jpg": ("bus",), "train/1.JPG": ("train",), "train/May/2.png": ("train",)}


def test_folders_of_splits_are_not_classes():
    for name in ("Train/cat/1.jpg", "Train/dog/1.jpg", "valid/Cat/2.jpg", "Train/cat/3.jpg", "test/4.jpg"):
        squares.save(Path("photos", name))
    found = [(photo.split, photo.labels) for photo in layouts.read(Path("photos")).photos]
    assert found == [("train", ("cat",)), ("train", ("cat",)), ("train", ("dog",)), ("val", ("cat",))]


def test_a_folder_is_read_by_the_csv_in_it():
    from_text(CLEAN)
    assert labels("photos") == EXPECTED


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "no photos. Expected a folder"),
        (["1.jpg"], "no labels"),
        (["cat/1.jpg"], "just one class, cat. If the classes are inside"),
    ],
)
def test_a_folder_without_labels_says_what_is_expected(names, cause):
    Path("photos").mkdir()
    for name in names:
        squares.save(Path("photos", name))
    with pytest.raises(WeaklocError, match=cause):
        labels("photos")


def write_xml(path, label, filename="old name.jpg"):
    box = "<bndbox><xmin>1</xmin><ymin>3</ymin><xmax>10</xmax><ymax>20</ymax></bndbox>"
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(
        f"<annotation><filename>{filename}</filename><object><name>{label}</name>{box}</object></annotation>"
    )


def test_voc_in_its_own_layout_and_beside_the_photos():
    root = Path("data/VOCdevkit/VOC2007")
    for name, label in (("1", "cat"), ("2", "dog")):
        squares.save(root / f"JPEGImages/{name}.JPG")
        squares.save(root / f"SegmentationClass/{name}.png")
        write_xml(root / f"Annotations/{name}.xml", label)
        squares.save(f"loose/{name}.png")
        write_xml(f"loose/{name if name == '1' else 'renamed'}.xml", label, f"{name}.png")
    (root / "ImageSets/Main").mkdir(parents=True)
    (root / "ImageSets/Main/trainval.txt").write_text("1\n2\n")
    (root / "ImageSets/Main/val.txt").write_text("2\n")
    first, second = layouts.read(Path("data")).photos
    assert (first.path.name, first.split, second.split) == ("1.JPG", "train", "val")
    assert first.boxes == (("cat", (0, 2, 10, 20)),)
    assert labels("loose") == {"1.png": ("cat",), "2.png": ("dog",)}


def write_coco(path, **changes):
    document = {
        "images": [{"id": 7, "file_name": "1.jpg"}, {"id": 3, "file_name": "2.jpg"}],
        "categories": [{"id": 90, "name": "dog"}, {"id": 1, "name": "cat"}, {"id": 0, "name": "unused"}],
        "annotations": [{"image_id": 7, "category_id": 90, "bbox": [1, 2, 3, 4]}, {"image_id": 7, "category_id": 1}],
    }
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(document | changes))


@pytest.mark.parametrize(
    ("pictures", "document"),
    [
        ("{}2017", "annotations/instances_{}2017.json"),
        ("images/{}", "annotations/{}.json"),
        ("{}", "{}/_annotations.coco.json"),
    ],
)
def test_coco_finds_each_split_s_own_photos(pictures, document):
    for split in ("train", "val"):
        write_coco(Path("coco", document.format(split)))
        for name in ("1.jpg", "2.jpg"):
            squares.save(Path("coco", pictures.format(split), name))
    write_coco("coco/annotations/captions_val2017.json", categories=None)
    found = layouts.read(Path("coco"))
    assert found.classes == ["cat", "dog"]
    assert [(photo.path.parent.name[:3], photo.split, photo.labels) for photo in found.photos] == [
        (split[:3], split, names) for split in ("train", "val") for names in (("cat", "dog"), ())
    ]
    assert found.photos[0].boxes == (("dog", (1, 2, 4, 6)),)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"categories": []}, "no category has the id 90"), ({"images": [{"id": 7}]}, r"images\.0\.file_name")],
)
def test_bad_coco_is_refused_with_the_place(changes, cause):
    write_coco("labels.json", **changes)
    with pytest.raises(WeaklocError, match=rf"(?s)labels\.json.*{cause}"):
        labels("labels.json")


def test_the_real_voc_sample(samples):
    found = layouts.read(samples / "VOCdevkit/VOC2007")
    assert (len(found.classes), sum(photo.split == "train" for photo in found.photos)) == (20, 1138)


def test_a_dataset_without_splits_holds_out_a_share_of_each_class():
    squares.class_folders(each=8)
    records = reader.read({"photos": Path("photos")}, reader.Options()).records
    assert sorted(record.labels[0] for record in records if record.splits == ("test",)) == [0, 0, 1, 1, 2, 2]
    assert sum(record.splits == ("train",) for record in records) == 18
