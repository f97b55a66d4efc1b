"""An archive for the PASCAL VOC server, read once from start to end."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from weakloc.data import archives
from weakloc.data.readers.voc import CLASSES
from weakloc.errors import WeaklocError
from weakloc.export.check.masks import check_mask
from weakloc.export.check.reference import Places, Reference, Size
from weakloc.export.check.report import Report, counted
from weakloc.export.check.rows import check_box, numbers, read_rows
from weakloc.progress import progress

MOST_FILES, MOST_BYTES = 200_000, 4 * 2**30
RESULT = re.compile(
    r"results/VOC(?P<year>20(?:0[7-9]|1[0-2]))/(?:"
    r"Main/(?P<main>comp[12]_cls|comp[34]_det)_(?P<main_split>test|val)_(?P<label>[^/]+)\.txt|"
    r"Segmentation/(?P<segmentation>comp[56])_(?P<split>test|val)_cls/(?P<image>[^/]+)\.png)"
)
OTHER_TASKS = re.compile(r"results/VOC\d{4}/(Action|Layout)/.+")
TASKS = ("classification", "detection", "segmentation")  # of comp1 and 2, 3 and 4, 5 and 6
COLUMNS = {"classification": ("id", "confidence"), "detection": ("id", "confidence", "left", "top", "right", "bottom")}
OFFICIAL = {
    ("2007", "Main"): {"val": 2510, "test": 4952},
    ("2007", "Segmentation"): {"val": 213, "test": 210},
    ("2012", "Main"): {"val": 5823, "test": 10991},
    ("2012", "Segmentation"): {"val": 1449, "test": 1456},
}
MASKS = "results/VOC2012/Segmentation/comp6_test_cls/<id>.png"
LISTS = "results/VOC2012/Main/comp2_cls_test_<class>.txt or comp4_det_test_<class>.txt"


@dataclass
class _Entry:
    """The results for one competition and split."""

    year: str
    competition: int
    split: str
    reference: Reference | None = None
    names: set[str] = field(default_factory=set)  # the masks' images, or the text files' classes
    sizes: set[Size] = field(default_factory=set)
    unsized: set[str] = field(default_factory=set)  # images that the reference lists, but cannot measure

    @property
    def task(self) -> str:
        return TASKS[(self.competition - 1) // 2]

    @property
    def folder(self) -> str:
        return "Segmentation" if self.task == "segmentation" else "Main"

    @property
    def official(self) -> int | None:
        return OFFICIAL.get((self.year, self.folder), {}).get(self.split)

    def __str__(self) -> str:
        return f"VOC{self.year} {self.split} {self.task} (comp{self.competition})"

    def knows(self, image: str) -> bool:
        """Without the dataset, only the form of an id can be judged."""
        if self.reference:
            return image in self.reference.ids
        return bool(re.fullmatch(r"\d{6}" if self.year == "2007" else r"20\d\d_\d{6}", image))

    def stranger(self) -> str:
        if self.reference:
            return f"These ids are not in VOC{self.year}'s {self.folder}/{self.split}.txt"
        return f"An id of VOC{self.year} looks like {'000001' if self.year == '2007' else '2008_000006'}"

    def size(self, image: str) -> Size | None:
        if not (self.reference and image in self.reference.ids):
            return None
        if (size := self.reference.size(image)) is None:
            self.unsized.add(image)
        return size


def check(path: Path, places: Places, report: Report) -> None:
    entries: dict[tuple[str, int, str], _Entry] = {}
    total, others = 0, set()
    files = progress(archives.members(path), label=f"Checking {path.name}", unit=" files")
    try:
        with archives.reading(path):
            for count, (name, size, content) in enumerate(files, 1):
                if count > MOST_FILES or (total := total + size) > MOST_BYTES:
                    raise WeaklocError(f"{path}: it holds more than {MOST_FILES:,} files or {MOST_BYTES >> 30} GiB")
                if match := RESULT.fullmatch(str(name)):
                    key = (
                        match["year"],
                        int((match["main"] or match["segmentation"])[4]),
                        match["main_split"] or match["split"],
                    )
                    if key not in entries:
                        entries[key] = entry = _Entry(*key)
                        entry.reference = places.find(entry.year, entry.folder, entry.split)
                    _check_file(entries[key], match["label"] or match["image"], name.name, content, report)
                elif match := OTHER_TASKS.fullmatch(str(name)):
                    others.add(match[1])
                else:
                    _misplaced(name, report)
    except WeaklocError as error:
        if not str(error).startswith(f"{path}: "):  # the fault is the dataset's
            raise
        report.problem("The archive cannot be read to its end", str(error).removeprefix(f"{path}: "))
        return

    for entry in entries.values():
        _conclude(entry, report)
    report.unchecked.extend(f"the results under {task}" for task in sorted(others))
    if not entries and not others:
        report.problem(f"The archive holds no results, which are files (not links) such as {MASKS}")
    if len({(entry.year, entry.split) for entry in entries.values()}) > 1:
        report.warn("The archive mixes years or splits, and the server scores only one")


def _misplaced(name: PurePosixPath, report: Report) -> None:
    if name.suffix.lower() not in (".png", ".txt", ".jpg", ".jpeg") or name.stem.lower() == "readme":
        report.warn("These files are not results. Leave them out", str(name))
    elif name.parts[0] != "results":
        report.problem("The archive's top folder must be results", str(name))
    elif name.suffix.lower() == ".txt":
        report.problem(f"Text files go in {LISTS} (or comp1, comp3, val), in these very letters", str(name))
    else:
        report.problem(f"Masks go in {MASKS} (or comp5, val), in these very letters", str(name))


def _check_file(entry: _Entry, subject: str, name: str, content: IO[bytes], report: Report) -> None:
    """`subject` is a mask's image, or a text file's class."""
    if subject in entry.names:
        report.warn("These files are in the archive twice, and only the later one counts", name)
    if entry.task == "segmentation":
        entry.names.add(subject)
        if not entry.knows(subject):
            (report.warn if entry.reference else report.problem)(entry.stranger(), name)
        if size := check_mask(content, name, entry.size(subject), report):
            entry.sizes.add(size)
    elif subject in CLASSES:
        entry.names.add(subject)
        _check_lines(entry, name, content, report)
    else:
        report.problem(f"A file's name must end in one of the classes: {', '.join(CLASSES)}", name)


def _check_lines(entry: _Entry, name: str, content: IO[bytes], report: Report) -> None:
    seen: set[str] = set()
    sound = True  # after a faulty line, counting the images would only repeat that fault
    for place, fields in read_rows(content, name, report):
        if fields is None or (fields and not _check_line(entry, fields, place, seen, report)):
            sound = False
    wanted = len(entry.reference.ids) if entry.reference else entry.official
    if sound and not seen:
        report.warn("These files are empty, so their classes score zero", name)
    elif sound and entry.task == "classification" and wanted and len(seen) != wanted:
        where = f"{name} has {len(seen):,} of {wanted:,}"
        if len(seen) > wanted:
            report.problem("These files name more images than the split has", where)
        else:
            report.warn("Images without a line are ranked last", where)


def _check_line(entry: _Entry, fields: list[str], place: str, seen: set[str], report: Report) -> bool:
    """Tells whether the server can read it."""
    image, columns = fields[0], COLUMNS[entry.task]
    if len(fields) != len(columns):
        report.problem(f"A line of {entry.task} results is: {' '.join(columns)}", place)
        return False
    if (values := numbers(fields[1:], place, report)) is None:
        return False
    if image not in seen and not entry.knows(image):
        report.problem(f"{entry.stranger()}. An id has no folder or extension, and keeps its zeros", place)
        return False
    if entry.task == "detection":
        check_box(values[1:], 1, entry.size(image), place, report)
    elif image in seen:
        report.warn("These images have a second line, and only one can count", place)
    seen.add(image)
    return True


def _conclude(entry: _Entry, report: Report) -> None:
    reference, masks = entry.reference, entry.task == "segmentation"
    against = f", checked against {reference.source}" if reference else ""
    report.contents.append(f"{entry}: {counted(len(entry.names), 'mask' if masks else 'file')}{against}.")
    if masks and reference:
        for image in sorted(reference.ids - entry.names):
            report.problem("Every image of the split needs a mask, and these have none", image)
    elif masks:
        if entry.official and len(entry.names) != entry.official:
            add = report.problem if len(entry.names) < entry.official else report.warn
            add(f"{entry} has {entry.official:,} images, each of which needs one mask")
        if len(entry.names) > 10 and len(entry.sizes) == 1:
            report.warn("All masks have one size, but VOC's images differ. Each mask must have its image's size")
    else:
        for label in (label for label in CLASSES if label not in entry.names):
            report.warn(f"These classes have no {entry.task} file, and get no score", label)

    if not reference:
        report.unchecked.append(
            f"the ids{'' if entry.task == 'classification' else ' and image sizes'} of {entry}, for want of the "
            f"dataset. Give --datasets the folder that holds VOCdevkit/VOC{entry.year}, "
            f"with ImageSets/{entry.folder}/{entry.split}.txt"
        )
    elif entry.official not in (None, len(reference.ids)):
        report.warn(
            f"This copy of VOC{entry.year} {entry.folder} {entry.split} has {len(reference.ids):,} images, and the "
            f"official one {entry.official:,}. Results for this copy are not for the real server"
        )
    if reference and entry.unsized:
        what = counted(len(entry.unsized), "image")
        report.unchecked.append(f"the size of {what} of {entry}, which {reference.source} lacks")
