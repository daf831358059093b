"""Label the target with CROW's trained weights, and save them as a model."""

from dataclasses import replace

from crowlib.artifacts.files import DamagedArtifact
from crowlib.artifacts.model import classifier_from
from crowlib.artifacts.stages import read_stage
from crowlib.experiment.job import Job
from crowlib.experiment.keeping import kept_seeds
from crowlib.experiment.loading import load_tasks, shuffled
from crowlib.experiment.saving import KINDS, save_results
from crowlib.methods.crow.method import predict
from crowlib.methods.crow.tuned import Tuned


def main(job: Job) -> None:
    trained, solved = read_stage(job.input.checkpoint, "checkpoint").seeds, []
    clusters = read_stage(job.input.clusters, "clusters").seeds
    matching = read_stage(job.input.matching, "matching").seeds
    others = [seed for seed in job.params.seeds if seed not in trained]
    done = kept_seeds(str(job.lineage), others, KINDS)
    if len(done) < len(others):
        raise DamagedArtifact(
            job.input.checkpoint, "lacks seeds that are no longer kept"
        )
    for task in load_tasks(job, list(trained)):
        weights = trained[task.seed]
        head = classifier_from(weights["classifier"])
        tuned = Tuned(head, weights["tail"], weights["losses"])
        assignments = clusters[task.seed]["assignments"][shuffled(len(task.target))]
        arrays = {"clusters": assignments, "matches": matching[task.seed]["matches"]}
        result = predict(tuned, task.target, task.new_tail)
        solved.append((task, replace(result, arrays=arrays)))
    save_results(job, solved, done)
