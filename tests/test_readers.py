"""Each layout, written by hand or by the demo's generator."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.project import ROOT
from weakloc.data import archives, images
from weakloc.data.demo import formats, scenes
from weakloc.data.demo import ilsvrc as drawn_ilsvrc
from weakloc.data.demo import voc as drawn_voc
from weakloc.data.metadata import read_metadata
from weakloc.data.pack import write_pack
from weakloc.data.packed import Pack
from weakloc.data.readers import attributes, folders, ilsvrc, voc
from weakloc.data.records import Box
from weakloc.errors import WeaklocError
from weakloc.plan.config import Config
from weakloc.plan.datasets import plan_pack

PIXELS = np.zeros((30, 40, 3), np.uint8)
JPEG = scenes.encoded(PIXELS)
SHIPPED = Config(ROOT / "config")
# Those that our own readers make are in test_probes.py, and so is the pattern data.
PUBLISHED = [name for name in SHIPPED.datasets.files if SHIPPED.dataset(name, "demo").published]


def write(files, root="."):
    for name, content in dict(files).items():
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(root)


def packed(listing, name="pack"):
    write_pack(listing, Path(name), "Test", name)
    return Pack(Path(name))


def demo(name, **fewer):
    dataset = SHIPPED.dataset(name, "demo")
    job, (generate,) = plan_pack(name, dataset.model_copy(update={"generate": dataset.generate | fewer}), "demo")
    generate.run()
    job.run()
    return Pack(job.output.parent)


def members(listing, split):
    return [record.id for record in listing.records if split in record.splits]


@pytest.mark.parametrize("name", PUBLISHED)
def test_every_dataset_is_generated_and_packed(name):
    dataset = SHIPPED.dataset(name, "demo")
    fewer = {key: 3 for key in ("train", "val", "test") if key in dataset.generate and dataset.reader != "voc"}
    pack = demo(name, **fewer)
    test = pack.split("train" if name == "duts" else dataset.splits.test)
    if name == "duts":
        assert [np.unique(pack.mask(row)).tolist() for row in test] == [[0, 1]] * 3
    elif name.endswith("_test"):
        assert not pack.presence(test).any()
        assert not (pack.has_boxes(test) | pack.has_mask(test)).any()
    else:
        train = pack.split(dataset.splits.train)
        assert pack.presence(train).any(0).all()
        assert pack.presence(test).any(1).all()
        assert not {*map(pack.content, train)} & {*map(pack.content, test)}
    assert not list(pack.folder.parent.glob(".*"))


@pytest.mark.parametrize(("name", "stream"), [("cars", [196, 0]), ("aircraft", [100])])
def test_boxes_that_count_from_one_come_back_as_drawn(name, stream):
    pack = demo(name, classes=2, train=1, test=1)
    image, bird = scenes.photo(np.random.default_rng([0, *stream, 2]), 1)
    assert pack.objects(1) == [Box(1, bird.box)]
    assert pack.classes[1] in ("Drawn Bird 2", "Drawn B/2")
    # Aircraft's copyright strip is gone.
    assert np.abs(np.asarray(images.decode(pack.content(1)), int) - image).mean() < 3


def test_cub_keypoints_lie_on_the_bird():
    pack = demo("cub_v2", classes=2, train=2, test=1, v2=1)
    assert (len(pack.notes["keypoints"]), pack.notes["keypoints"][6]) == (15, "left eye")
    for row in pack.split("train"):
        assert set(pack.keypoints(row)) == {"back", "beak", "belly", "crown", "tail"}
        x, y = pack.keypoints(row)["belly"]
        assert pack.mask(row)[int(y), int(x)] == 1
    _, bird = scenes.photo(np.random.default_rng([0, 2020, 1, 1]), 1)
    assert pack.objects(pack.split("v2")[1]) == [Box(1, bird.box)]


def test_openimages_masks_are_the_protocols_to_the_pixel():
    pack = demo("openimages", classes=2, train=1, val=1, test=1)
    archives.unpack(next(Path("data/archives/generated").iterdir()), Path("all"))
    archives.unpack(Path("all/OpenImages_annotations.zip"), Path("masks"))
    annotations = read_metadata(Path("all/wsolevaluation/metadata/OpenImages/test"), Path("masks"))
    for row, annotation in zip(pack.split("test"), annotations, strict=True):
        assert np.array_equal(pack.object_mask(row, 0), annotation.mask(224))
        assert (set(np.unique(pack.mask(row))), pack.mask(row).shape[::-1]) == ({0, 1, 255}, pack.size(row))


def test_two_votes_make_an_attribute_and_one_is_unsure():

    names = {"images": np.array(["x.jpg", "y.jpg"], object), "attributes": np.array(list("abcd"), object)}
    write({f"{name}.mat": formats.mat(**{name: value}) for name, value in names.items()})
    write({"attributeLabels_continuous.mat": formats.mat(labels_cv=[[0, 0.3333, 0.6667, 1], [0, 0, 0, 0]])})
    listing = attributes.read({"images": Path(), "labels": Path()}, attributes.Options(test_share=0.5))
    assert [(record.labels, record.unsure) for record in listing.records] == [((2, 3), (1,)), ((), ())]
    assert listing.counts() == {"train": 1, "test": 1, "classes": 4}


PERSON = """
<annotation><filename>{file}</filename><size><width>40</width><height>30</height></size>
  <object>
    <part><name>head</name><bndbox><xmin>5</xmin><ymin>5</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>
    <name> person </name><truncated>1</truncated>
    <bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>45</xmax><ymax>30</ymax></bndbox>
  </object>
  <object>
    <name>{other}</name><difficult>1</difficult>
    <bndbox><ymax>8</ymax><xmax>7</xmax><ymin>8</ymin><xmin>7</xmin></bndbox>
  </object>
</annotation>"""


def test_voc_boxes_flags_and_parts():
    write({"Annotations/a.xml": PERSON.format(file="a.jpg", other="cat"), "JPEGImages/a.jpg": JPEG})
    pack = packed(voc.read({"voc": Path()}, voc.Options()))
    assert pack.objects(0) == [Box(14, (0, 1.5, 40, 30), truncated=True), Box(7, (6, 7, 7, 8), difficult=True)]
    assert (len(pack.classes), pack.labels(0).tolist(), pack.unsure(0).tolist()) == (20, [7, 14], [7])


def test_a_users_voc_folder_has_its_own_classes_and_file_names():
    write({"Annotations/a b.XML": PERSON.format(file="x.jpg", other="Möwe"), "JPEGImages/a b.PNG": JPEG})
    write({"Annotations/c.xml": PERSON.format(file="shot 2.jpeg", other="cat"), "JPEGImages/shot 2.jpeg": JPEG})
    pack = packed(voc.read({"voc": Path()}, voc.Options()))
    assert (pack.classes, pack.ids, pack.splits) == (["Möwe", "cat", "person"], ["a b", "c"], ["train"])


def test_voc_reports_bad_annotations_together_with_bad_images():
    good = PERSON.format(file="", other="cat")
    xml = {"a": good[:-20], "b": good.replace("cat", "kat"), "c": good.replace("45", ""), "d": good.replace("40", "41")}
    write({f"Annotations/{id_}.xml": text for id_, text in (xml | {"f": good}).items()})
    write({f"JPEGImages/{id_}.jpg": JPEG for id_ in "abcde"} | {"ImageSets/Main/train.txt": "\r\n".join("abcdef")})
    causes = [
        "a.xml: ",
        "b.xml: kat is not",
        "c.xml: the box",
        "d.jpg: it is 40 x 30",
        "e.xml: No such",
        "f.jpg: No such",
    ]
    with pytest.raises(WeaklocError, match="(?s)" + ".*".join(causes)):
        packed(voc.read({"voc": Path()}, voc.Options(classes=["cat", "person"])))


def test_train_aug_is_sbd_and_segmentation_train_without_segmentation_val():
    sets = {"Segmentation/train": "ab", "Segmentation/val": "cd"}
    write({f"voc/ImageSets/{name}.txt": formats.lines(ids) for name, ids in sets.items()})
    write({"sbd/train.txt": formats.lines("bce"), "sbd/val.txt": formats.lines("df")})
    for id_ in "abcdef":
        write({f"voc/Annotations/{id_}.xml": PERSON.format(file="", other="cat"), f"voc/JPEGImages/{id_}.jpg": JPEG})
        write({f"voc/SegmentationClass/{id_}.png": images.encode_indices(np.full((30, 40), 15, np.uint8))})
        write({f"sbd/cls/{id_}.mat": formats.mat(GTcls={"Segmentation": np.full((30, 40), 8, np.uint8)})})
    listing = voc.read({"trainval": Path("voc"), "sbd": Path("sbd")}, voc.Options())
    assert members(listing, "train_aug") == list("abef")
    assert [packed(listing).mask(row)[0, 0] for row in range(6)] == [15, 15, 15, 15, 8, 8]


def test_the_voc_subset_keeps_early_ids_and_all_of_segmentation():
    sets = {"Main/train": "137", "Main/val": "248", "Main/trainval": "123478", "Segmentation/val": "8"}
    write({f"ImageSets/{name}.txt": formats.lines(ids) for name, ids in sets.items()})
    listing = voc.read({"voc": Path()}, voc.Options(last_ids={"train": "3", "val": "2"}, labelled=False))
    assert ["".join(members(listing, split)) for split in ("train", "val", "trainval")] == ["13", "28", "1238"]


def test_generated_voc_masks_agree_with_their_boxes():
    write(drawn_voc.files(drawn_voc.Options(year=2007, classes=3, train=12, segmented=12)))
    pack = packed(voc.read({"voc": Path("VOCdevkit/VOC2007")}, voc.Options()))
    for row in range(12):
        for label in set(range(20)) - {*pack.labels(row)}:
            assert not (pack.mask(row) == label + 1).any()
        if len(objects := pack.objects(row)) == 1:
            assert Image.fromarray(pack.mask(row) == objects[0].label + 1).getbbox() == objects[0].corners
    assert {len(pack.objects(row)) > 1 for row in range(12)} == {True, False}


@pytest.fixture
def official():
    write(drawn_ilsvrc.files(drawn_ilsvrc.Options(classes=3, train=4, val=2)))
    archives.unpack(Path("ILSVRC2012_bbox_train_v2.tar.gz"), Path("train_boxes"))
    archives.unpack(Path("ILSVRC2012_bbox_val_v3.tgz"), Path("boxes"))
    places = {"train": "ILSVRC2012_img_train.tar", "val": "ILSVRC2012_img_val.tar", "train_boxes": "train_boxes"}
    places |= {"val_boxes": "boxes/val", "devkit": "ILSVRC2012_devkit_t12", "blacklist": "ILSVRC2014_devkit/data"}
    return {key: Path(place) for key, place in places.items()}


def test_ilsvrc_has_both_numberings_boxes_from_zero_and_the_blacklist(official):
    pack = packed(ilsvrc.read(official, ilsvrc.Options()))
    assert pack.notes == {"wnids": ["n00000001", "n00000002", "n00000003"], "devkit_ids": [3, 2, 1]}
    train, val = pack.split("train"), pack.split("val")
    assert pack.sole_labels(val).tolist() == [0, 1, 2, 0, 1, 2]
    assert pack.has_boxes(train).tolist() == [True, False] * 6
    assert [pack.ids[row] for row in np.setdiff1d(val, pack.split("val_2014"))] == ["ILSVRC2012_val_00000003"]
    _, bird = scenes.photo(np.random.default_rng([0, 2012, 1, 1, 2]), 1)
    assert pack.objects(val[1]) == [Box(1, bird.box)]


def test_kaggles_layout_gives_what_the_official_archives_give(official):
    archives.unpack(official["train"], Path("tars"))
    archives.unpack(official["val"], Path("kaggle/val"))
    for wnid in ("n00000001", "n00000002", "n00000003"):
        archives.unpack(Path(f"tars/{wnid}.tar"), Path(f"kaggle/train/{wnid}"))
        archives.unpack(Path(f"train_boxes/{wnid}.tar.gz"), Path(wnid))
        shutil.copytree(f"{wnid}/{wnid}", f"kaggle/train_boxes/{wnid}")
    write({"kaggle/devkit": "".join(f"n0000000{n} drawn bird {n}, sketch\n" for n in (2, 1, 3))})
    kaggle = official | {key: Path("kaggle", key) for key in ("train", "val", "train_boxes", "devkit")}
    layouts = (official, kaggle, official | {"train": Path("tars")})
    packs = [packed(ilsvrc.read(layout, ilsvrc.Options()), f"pack{at}") for at, layout in enumerate(layouts)]
    seen = [(p.classes, p.ids, [(p.content(n), p.objects(n), *p.labels(n)) for n in range(len(p))]) for p in packs]
    assert seen[0] == seen[1] == seen[2]


def test_a_subset_of_ilsvrc_renames_and_joins_classes(official):
    options = ilsvrc.Options(classes=[("z", "n00000003"), ("a", "n00000002"), ("z", "n00000001")], train_per_class=1)
    listing = ilsvrc.read(official, options)
    assert listing.classes == ["z", "a"]
    assert [record.labels[0] for record in listing.records] == [0, 1, 0] * 3
    listing = ilsvrc.read(official, ilsvrc.Options(classes=[("a", "n00000002")]))
    assert listing.counts() == {"classes": 1, "train": 4, "val": 2, "val_2014": 2}


def test_ilsvrc_labels_must_agree_with_the_devkit(official):
    write({"ILSVRC2012_devkit_t12/data/ILSVRC2012_validation_ground_truth.txt": formats.lines([3, 2, 1, 3, 2, 2])})
    with pytest.raises(WeaklocError, match=r"00000006\.xml: its class is n00000003, but the devkit says n00000002"):
        packed(ilsvrc.read(official, ilsvrc.Options()))


def test_ilsvrc_training_boxes_may_be_swapped_scaled_or_of_another_class(official):
    corners = {"n00000001": (31, 21, 11, 1), "Scottish_deerhound": (1, 1, 3, 3), "n00000002": (1, 1, 9, 9)}
    objects = [formats.element("object", formats.bndbox(box, 0), name=name) for name, box in corners.items()]
    write(
        {
            "t/n00000001/n00000001_5.JPEG": JPEG,
            "b/n00000001/n00000001_5.xml": formats.annotation("", PIXELS[:15], objects),
        }
    )
    pack = packed(
        ilsvrc.read({"train": Path("t"), "train_boxes": Path("b"), "devkit": official["devkit"]}, ilsvrc.Options())
    )
    assert pack.boxes(0, 0).tolist() == [[10, 0, 32, 30], [1, 2, 3, 6]]


def test_class_folders_as_people_keep_them(caplog):
    names = [
        "cat/a, b.JPG",
        "cat/2019/c.png",
        "dog/d.jpeg",
        "loose.jpg",
        "dog/._d.jpeg",
        "dog/notes.txt",
        "empty/.keep",
    ]
    listing = folders.read({"images": write(dict.fromkeys(names, JPEG), "photos")}, folders.Options())
    assert listing.classes == ["cat", "dog"]
    assert [(r.id, *r.labels, *r.splits) for r in listing.records] == [
        ("cat/2019/c.png", 0, "train"),
        ("cat/a, b.JPG", 0, "train"),
        ("dog/d.jpeg", 1, "train"),
    ]
    assert "loose.jpg" in caplog.text


def test_folders_named_after_splits_are_splits():
    root = write(dict.fromkeys(["Train/cat/a.jpg", "Train/dog/b.jpg", "valid/dog/c.jpg"], JPEG), "photos")
    listing = folders.read({"images": root}, folders.Options())
    assert [(*r.labels, *r.splits) for r in listing.records] == [(0, "train"), (1, "train"), (1, "val")]


def test_a_random_split_follows_the_documented_rule():
    names = [f"a/{n}.jpg" for n in range(9)]
    root = write(dict.fromkeys([*names, "clutter/x.jpg"], JPEG), "photos")
    options = folders.Options(train_per_class=3, test_per_class=4, seed=5, exclude=["clutter/*"])
    listing = folders.read({"images": root}, options)
    names.sort(key=lambda name: hashlib.sha256(f"5/{name}".encode()).hexdigest())
    assert (members(listing, "train"), members(listing, "test")) == (sorted(names[:3]), sorted(names[3:7]))
    assert (listing.classes, len(listing.records)) == (["a"], 7)


def test_lists_name_a_class_by_its_whole_folder_or_by_the_file():
    write(
        {"sun": "/b/bar/in/1.jpg\r\n\r\n/b/bar/out/2.jpg\r\n", "acts": "riding_a_bike_001.jpg\n", "bad": "../x/1.jpg"}
    )
    parts = {"images": Path(), "lists": Path()}
    assert folders.read(parts, folders.Options(lists={"train": "lists/sun"})).classes == ["b/bar/in", "b/bar/out"]
    assert folders.read(parts, folders.Options(lists={"t": "lists/acts"}, class_from="name")).classes == [
        "riding_a_bike"
    ]
    with pytest.raises(WeaklocError, match="outside the folder"):
        folders.read(parts, folders.Options(lists={"train": "lists/bad"}))
