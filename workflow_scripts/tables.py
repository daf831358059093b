"""Gather the scores, and average them over pairs and seeds."""

from crowlib.evaluation.scores import (
    PAIR_COLUMNS,
    TABLE_COLUMNS,
    read_scores,
    summarise,
    write_rows,
)
from crowlib.experiment.comparing import write_config
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    rows = [row for path in job.input.scores for row in read_scores(path)]
    write_rows(job.output.pairs, PAIR_COLUMNS, rows)
    n_pairs = {row["dataset"]: int(row["dataset_pairs"]) for row in rows}
    write_rows(job.output.tables, TABLE_COLUMNS, summarise(rows, n_pairs))
    if job.params.config:
        write_config(job.output.config, job.params.config)
