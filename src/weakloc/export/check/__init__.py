"""What an evaluation server would reject in a submission, and why. docs/submissions.md lists the checks."""

import os
import re
from pathlib import Path

from weakloc.errors import WeaklocError
from weakloc.export.check import ilsvrc, voc
from weakloc.export.check.reference import Places
from weakloc.export.check.report import Report
from weakloc.plan.datasets import VARIABLE

GZIP = b"\x1f\x8b"
# The offset and the bytes that tell the other kinds of archive.
CONTAINERS = {"a zip file": (0, b"PK"), "bzip2": (0, b"BZh"), "xz": (0, b"\xfd7zXZ"), "a plain tar": (257, b"ustar")}
PACK = "Run `tar czf results.tgz results` beside the folder results"


def check(path: Path, datasets: Path | None = None) -> Report:
    """`datasets` is a folder that holds the dataset. Nothing is unpacked or written."""
    given, datasets = datasets is not None, datasets or (Path(root) if (root := os.environ.get(VARIABLE)) else None)
    if datasets and not (datasets := datasets.expanduser()).is_dir():
        raise WeaklocError(f"{'--datasets' if given else VARIABLE} is {datasets}, which is not a folder")
    if not path.exists():
        raise WeaklocError(f"{path}: no such file")
    report = Report()
    if not path.is_file():
        report.problem(f"A server takes one file, not a folder. {PACK}")
        return report
    with path.open("rb") as file:
        head = file.read(512)
    container = next((name for name, (at, magic) in CONTAINERS.items() if head.startswith(magic, at)), None)
    named = path.name.endswith((".tgz", ".tar.gz"))
    if not head:
        report.problem("The file is empty")
    elif container or head.startswith(GZIP):
        if container:
            report.problem(f"The VOC server takes only a gzip-compressed tar, and this is {container}. {PACK}")
        elif not named:
            report.problem("The archive's name must end in .tgz or .tar.gz")
        voc.check(path, Places(path, datasets, given), report)
    elif re.match(r"comp\d+_", path.name):
        report.problem(f"The VOC server takes an archive, with this file in results/VOC2012/Main. {PACK}")
    elif named or (b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))):
        report.problem("This is neither a gzip-compressed tar, for VOC, nor a text file of ILSVRC localizations")
    else:
        ilsvrc.check(path, datasets, report)
    return report
