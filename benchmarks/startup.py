"""What users wait for before any work starts: the help, and planning. Run it in a working folder."""

import statistics
import subprocess
from functools import partial

from benchmarks.timing import timed

COMMANDS = ("weakloc --help", "snakemake -n demo", "snakemake -n all", "weakloc estimate all", "dvc status")


def main() -> None:
    print("| Command | Seconds, median of 3 |\n| --- | ---: |")
    for command in COMMANDS:
        run = partial(subprocess.run, command.split(), check=True, capture_output=True)
        print(f"| `{command}` | {statistics.median(timed(run)[0] for _ in range(3)):.2f} |", flush=True)


if __name__ == "__main__":
    main()
