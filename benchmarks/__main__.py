"""Runs every benchmark, or those that are named, each in a process of its own. It fails if a target is missed.

python -m benchmarks [NAME...]
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from benchmarks import targets
from benchmarks.timing import machine

NAMES = (
    *("startup", "boxes", "crf", "maps", "loading", "packing", "training"),
    *("inps", "trt", "gain", "own_photos", "workflow", "demo"),
)

if __name__ == "__main__":
    print(machine())
    failed = []
    with NamedTemporaryFile() as notes:
        for name in sys.argv[1:] or NAMES:
            print(f"\n## {name}\n", flush=True)
            line = [sys.executable, "-m", f"benchmarks.{name}"]
            failed += [name] * bool(subprocess.call(line, env=os.environ | {targets.VARIABLE: notes.name}))
        print("\n## Targets\n")
        failed += targets.judge(Path(notes.name))
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
