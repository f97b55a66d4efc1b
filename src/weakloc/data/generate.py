"""Writes generated data as an archive, so that the demo takes the same path as a download."""

import io
import tarfile

from weakloc.atomic import atomic_path
from weakloc.plan.data_jobs import GenerateJob
from weakloc.plan.plugins import GENERATORS


def generate(job: GenerateJob) -> None:
    generator = GENERATORS.load(job.generator)
    with atomic_path(job.output) as path, tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, content in generator.files(generator.Options.parse(job.options)):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
