"""Draw the three matrices of CROW's matching, for the first seed."""

from crowlib.artifacts.stages import read_stage
from crowlib.evaluation.plots import plot_matching
from crowlib.experiment.job import Job
from crowlib.methods.crow.matching import Matches


def main(job: Job) -> None:
    saved = read_stage(job.input.matching, "matching")
    seed, found = next(iter(saved.seeds.items()))
    classes, title = saved.shared["classes"], f"{job.params.title}, seed {seed}"
    plot_matching(job.output.figure, Matches.from_arrays(found), classes, title)
