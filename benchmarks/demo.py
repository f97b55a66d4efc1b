"""`snakemake demo` in a new working folder, and then again with nothing to do."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import targets
from benchmarks.startup import working_folder
from benchmarks.timing import command, heading, row


def main() -> None:
    heading("`snakemake demo`", "Seconds", "Peak MB")
    with TemporaryDirectory() as scratch:
        working_folder(Path(scratch))
        first, second = (command("snakemake", "demo", folder=scratch) for _ in range(2))
    for name, run in (("from nothing", first), ("a second time", second)):
        row(name, f"{run.seconds:.1f}", round(run.megabytes))
    targets.note("demo", first.seconds / 60)


if __name__ == "__main__":
    main()
