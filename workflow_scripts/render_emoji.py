"""Draw the demonstration set."""

import shutil

from crowlib.data import emoji
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    unfinished = job.output.images.with_name(".emoji.tmp")
    shutil.rmtree(unfinished, ignore_errors=True)
    emoji.render(unfinished)
    unfinished.rename(job.output.images)
