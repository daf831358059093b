"""Estimate how many classes the target holds."""

from crowlib.artifacts.stages import Stage, write_stage
from crowlib.experiment.job import Job, log
from crowlib.experiment.loading import load_tasks
from crowlib.methods.fitting import count_classes


def main(job: Job) -> None:
    found, seeds = job.split_seeds("counts")
    for task in load_tasks(job, seeds):
        sides = task.source.features, task.labels, task.target.features
        estimate = count_classes(*sides, rule=job.params.estimator, seed=task.seed)
        log.info("seed %d: %d classes", task.seed, estimate.n_classes)
        found[task.seed] = {
            "n_classes": estimate.n_classes,
            "candidates": estimate.candidates,
            "scores": estimate.scores,
        }
    write_stage(job.output.counts, "counts", Stage({}, found), job.origin)
