"""`python -m weakloc.step JOB [LOG]` runs one job of the plan. Every workflow rule calls this."""

import json
import logging
import sys
from pathlib import Path

from weakloc.errors import exit_on_error
from weakloc.plan import data_jobs, jobs  # noqa: F401 (they define the kinds of job)
from weakloc.plan.job import Job
from weakloc.progress import is_first_process

JOBS = {kind.step: kind for kind in Job.__subclasses__()}


def main(description: str, log: str | None = None) -> None:
    logger = logging.getLogger("weakloc")
    logger.setLevel(logging.DEBUG if is_first_process() else logging.ERROR)
    logger.addHandler(console := logging.StreamHandler())
    console.setLevel(logging.INFO)
    with exit_on_error():
        if log:
            logger.addHandler(file := logging.FileHandler(log, encoding="utf-8"))
            file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
            logging.getLogger("failure").addHandler(file)
        try:
            described = json.loads(Path(description).read_bytes())
            JOBS[described["step"]].parse(described["job"]).run()
        except Exception:
            if log:
                logging.getLogger("failure").exception("The job %s failed", description)
            raise


if __name__ == "__main__":
    main(*sys.argv[1:])
