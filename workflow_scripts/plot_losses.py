"""Plot the loss curves of the methods that train."""

from crowlib.artifacts.stages import read_stage
from crowlib.evaluation.plots import LossCurves, plot_losses
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    curves: LossCurves = {}
    for path, run in zip(job.input.predictions, job.params.runs, strict=True):
        (method, variant), seeds = run, read_stage(path, "predictions").seeds.values()
        if losses := [found["losses"] for found in seeds if len(found["losses"])]:
            curves.setdefault(method, {})[variant] = losses
    plot_losses(job.output.figure, curves, job.params.title)
