"""Runs every benchmark, or those that are named, each in a process of its own.

python -m benchmarks [NAME...]
"""

import os
import subprocess
import sys

NAMES = ("startup", "boxes", "crf", "maps", "loading", "packing", "training", "inps", "trt", "gain", "own_photos")

if __name__ == "__main__":
    failed = []
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}\n", flush=True)
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", f"benchmarks.{name}"]).pid, 0)
        print(f"\nPeak memory of one process: {usage.ru_maxrss / 1024:.0f} MB", flush=True)
        failed += [name] * bool(status)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
