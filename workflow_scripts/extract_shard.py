"""Encode part of a large domain."""

from crowlib.experiment.extraction import encode_part
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    encode_part(job, job.params.shard - 1, job.params.n_shards)
