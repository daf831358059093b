"""Plot H-score against each method's threshold."""

from crowlib.evaluation.plots import plot_thresholds
from crowlib.evaluation.results import read_results
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    results = read_results(job.input.pairs, job.params.runs, job.params.datasets)
    plot_thresholds(job.output.figure, results)
