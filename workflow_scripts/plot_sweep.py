"""Plot H-score against a swept setting."""

from crowlib.evaluation.plots import plot_sweep, sweep_curves
from crowlib.evaluation.scores import read_scores
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    sweep = job.params.sweep
    curves = sweep_curves(read_scores(job.input.pairs), sweep["points"])
    plot_sweep(
        [job.output.figure, job.output.pdf], curves, sweep["key"], job.params.names
    )
