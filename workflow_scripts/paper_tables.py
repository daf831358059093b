"""Lay the scores out as the paper does, and beside its own."""

from crowlib.evaluation.formats import write_tables
from crowlib.evaluation.layouts import lay_out
from crowlib.evaluation.published import compare
from crowlib.evaluation.results import read_results
from crowlib.evaluation.versions import versions_table
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    results = read_results(job.input.pairs, job.params.runs, job.params.datasets)
    write_tables(
        job.output.tables, [*lay_out(results), *compare(results), versions_table()]
    )
