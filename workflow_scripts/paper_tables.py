"""Lay the scores out as the paper does, and beside its own."""

from dataclasses import replace
from pathlib import Path

from crowlib.evaluation.formats import write_tables
from crowlib.evaluation.layouts import lay_out
from crowlib.evaluation.published import compare
from crowlib.evaluation.results import read_results
from crowlib.evaluation.versions import versions_table
from crowlib.experiment.job import Job
from crowlib.experiment.table_folder import copy_tables


def main(job: Job) -> None:
    results = read_results(job.input.pairs, job.params.runs, job.params.datasets)
    tables = [*lay_out(results), *compare(results), versions_table()]
    named = [replace(t, names={**t.names, **job.params.names}) for t in tables]
    write_tables(job.output.tables, named)
    job.also.extend(copy_tables(job.output.tables, Path(job.params.folder)))
