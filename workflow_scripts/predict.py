"""Label the target with CROW's trained weights, and save them as a model."""

from crowlib.artifacts.model import classifier_from
from crowlib.artifacts.stages import read_stage
from crowlib.experiment.job import Job
from crowlib.experiment.loading import load_tasks
from crowlib.experiment.saving import save_results
from crowlib.methods.crow.method import predict
from crowlib.methods.crow.tuned import Tuned


def main(job: Job) -> None:
    trained, solved = read_stage(job.input.checkpoint, "checkpoint").seeds, []
    for task in load_tasks(job, list(trained)):
        weights = trained[task.seed]
        head = classifier_from(weights["classifier"])
        tuned = Tuned(head, weights["tail"], weights["losses"])
        solved.append((task, predict(tuned, task.target, task.new_tail)))
    save_results(job, solved)
