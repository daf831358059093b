"""Fetch a benchmark's domain, and leave a receipt."""

from pathlib import Path

from pydantic import TypeAdapter

from crowlib.data.benchmarks import Archive
from crowlib.data.downloads import provide
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    archive = TypeAdapter(Archive).validate_python(job.params.archive)
    provide(archive, Path(job.params.root), job.params.domain)
    job.output.receipt.write_text(str(job.params.serial))
