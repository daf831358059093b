"""Plot H-score against each method's threshold."""

from crowlib.evaluation.plots import plot_sweep, threshold_curves
from crowlib.evaluation.results import read_results
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    results = read_results(job.input.pairs, job.params.runs, job.params.datasets)
    paths, setting = (
        [job.output.figure, job.output.pdf],
        "Threshold, as a multiple of the default",
    )
    plot_sweep(paths, threshold_curves(results), setting, job.params.names)
