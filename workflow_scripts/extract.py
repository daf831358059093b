"""Encode a whole domain or a view of it, or join its shards."""

from crowlib.experiment.extraction import encode_part, join_shards, report_skipped
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    if job.input.shards:
        join_shards(job)
    else:
        encode_part(job, 0, 1)
    report_skipped(job)
