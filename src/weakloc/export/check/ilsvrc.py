"""ILSVRC's localization file: a line per image, without its name, of up to five `label xmin ymin xmax ymax`."""

import re
from pathlib import Path

from weakloc.data import matlab
from weakloc.data.listfile import read_rows as read_list
from weakloc.data.listfile import whole
from weakloc.data.names import images_under
from weakloc.export.check.reference import Size, image_size
from weakloc.export.check.report import Report, counted
from weakloc.export.check.rows import check_box, numbers, read_rows
from weakloc.progress import progress

SPLITS = {50_000: "val", 100_000: "test"}
CLASSES, GUESSES, GROUP = 1000, 5, 5
MOST_BYTES = 2**28
MEASURED = 2000  # images whose size is read. A wrong scale shows in far fewer
FOLDERS = ("ILSVRC/Data/CLS-LOC/{}", "imagenet/{}", "ILSVRC2012_img_{}")
DEVKIT = "ILSVRC2012_devkit_t12"
NUMBERING = "Labels are the devkit's ids, 1 to 1000, not a model's class indices and not wnids"


def check(path: Path, datasets: Path | None, report: Report) -> None:
    if path.stat().st_size > MOST_BYTES:
        report.problem(f"The file is larger than {MOST_BYTES >> 20} MiB, which no ILSVRC submission is")
        return
    with path.open("rb") as file:
        if file.read(64).lstrip(b'\xef\xbb\xbf"').startswith(b"ImageId"):
            report.problem("This is Kaggle's CSV. The ILSVRC server takes no header, no image names and no wnids")
            return
    count = _count_lines(path)
    split = SPLITS.get(count)
    report.contents.append(f"ILSVRC2012 {f'{split} ' if split else ''}localization: {counted(count, 'line')}.")
    if not split:
        report.problem("There must be one line for each image, in numeric order: 50,000 for val or 100,000 for test")
    sizes = _sizes(datasets, split) if datasets and split else {}
    labels = []
    with path.open("rb") as file:
        rows = progress(read_rows(file, path.name, report), label=f"Checking {path.name}", total=count, unit=" lines")
        for number, (place, fields) in zip(range(1, min(count, 2 * max(SPLITS)) + 1), rows, strict=False):
            labels.append([] if fields is None else _check_line(fields, place, sizes.get(number), report))

    if sizes:
        report.contents.append(f"Boxes were checked against the sizes of {counted(len(sizes), 'image')}.")
    elif split:
        folder = FOLDERS[0].format(split)
        report.unchecked.append(f"whether boxes fit their images. Give --datasets the folder that holds {folder}")
    if split == "val" and datasets and (datasets / DEVKIT).is_dir():
        _check_numbering(labels, datasets / DEVKIT / "data", report)
    else:
        how = "which needs the true labels" + ("" if split == "test" else f". For val, they are in {DEVKIT}")
        report.unchecked.append(f"the order of the lines and the numbering of the classes, {how}")


def _count_lines(path: Path) -> int:
    """Empty lines at the end count only as far as they complete a split: its last images may have no guess."""
    content = path.read_bytes()
    newline = b"\n" if b"\n" in content else b"\r"
    filled, every = content.rstrip().count(newline) + 1, content.count(newline)
    return next((count for count in SPLITS if filled <= count <= every), filled)


def _check_line(fields: list[str], place: str, size: Size | None, report: Report) -> list[int]:
    """Gives its labels."""
    if not fields:
        report.warn("These lines are empty, so their images count as wrong", place)
    elif fields[0].startswith("ILSVRC"):
        report.problem("A line has no image name. Its position names the image", place)
    elif re.fullmatch(r"n\d{8}", fields[0]):
        report.problem(NUMBERING, place)
    elif (values := numbers(fields, place, report)) is None:
        pass
    elif len(values) % GROUP:
        report.problem("A line is groups of five numbers, without confidences: label xmin ymin xmax ymax", place)
    else:
        if len(values) > GUESSES * GROUP:
            report.warn("Only the first five groups of a line count", place)
        labels = values[: GUESSES * GROUP : GROUP]
        for start in range(0, GROUP * len(labels), GROUP):
            check_box(values[start + 1 : start + GROUP], 0, size, place, report)
        if all(label.is_integer() and 1 <= label <= CLASSES for label in labels):
            return list(map(int, labels))
        report.problem(NUMBERING, place)
    return []


def _sizes(datasets: Path, split: str) -> dict[int, Size]:
    """By line, for evenly spaced images."""
    for folder in (datasets / name.format(split) for name in FOLDERS):
        if folder.is_dir():
            named = (re.search(rf"ILSVRC2012_{split}_(\d{{8}})\.\w+$", name) for name in images_under(folder))
            files = sorted((int(match[1]), match.string) for match in named if match)
            chosen = files[:: max(1, len(files) // MEASURED)]
            return {number: size for number, name in chosen if (size := image_size(folder / name))}
    return {}


def _check_numbering(labels: list[list[int]], data: Path, report: Report) -> None:
    """Guesses in the wrong order or numbering are well formed, but right only by chance."""
    truth = [label for (label,) in read_list(data / "ILSVRC2012_validation_ground_truth.txt", {"label": whole})]
    with matlab.variable(data / "meta.mat", "synsets") as synsets:
        leaves = sorted((synset["WNID"], synset["ILSVRC2012_ID"]) for synset in synsets if synset["num_children"] == 0)
    index = {int(label): at for at, (_, label) in enumerate(leaves)}
    judged = [(guesses, label) for guesses, label in zip(labels, truth, strict=False) if guesses]
    if not judged:
        return
    report.contents.append(f"Labels were checked against {data.parent}.")
    right = sum(label in guesses for guesses, label in judged)
    luck = 4 * sum(len(set(guesses)) for guesses, _ in judged) / CLASSES  # four times what chance gives
    if right > luck:
        return
    where = f"the true label is among the guesses on {right / len(judged):.1%} of the lines"
    if any(sum(index.get(label, -2) + first in guesses for guesses, label in judged) > luck for first in (0, 1)):
        report.problem(f"These labels count the wnids in sorted order. {NUMBERING}. Convert through the wnid", where)
    else:
        report.warn("The labels are no better than chance. Lines must be in the numeric order of the images", where)
