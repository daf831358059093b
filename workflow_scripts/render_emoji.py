"""Draw the demonstration set."""

import shutil
from pathlib import Path

from crowlib.data import emoji
from crowlib.experiment.datasets import EMOJI_FOLDER
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    if not (images := Path(EMOJI_FOLDER)).is_dir():  # New files would be encoded again.
        unfinished = images.with_name(".emoji.tmp")
        shutil.rmtree(unfinished, ignore_errors=True)
        emoji.render(unfinished)
        unfinished.rename(images)
    job.output.receipt.write_text(f"{images.stat().st_mtime_ns}\n")
    job.also.append(images)
