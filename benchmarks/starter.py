"""Runs a command, and then prints its seconds and the peak memory of its largest process.

A process inherits its parent's peak, so this small one stands between a benchmark and the command.
"""

import ctypes
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36

if __name__ == "__main__":
    if sys.platform == "linux":  # only processes that are waited for count, and Snakemake leaves its fork server behind
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    seconds = time.perf_counter() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    print(f"\n{seconds} {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}")
    sys.exit(status)
