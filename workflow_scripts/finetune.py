"""Join the seen and the novel prototypes, and train them on both domains."""

import numpy as np

from crowlib.artifacts.model import classifier_arrays
from crowlib.artifacts.stages import Stage, read_stage, write_stage
from crowlib.experiment.job import Job
from crowlib.experiment.loading import load_tasks
from crowlib.experiment.saving import KINDS
from crowlib.methods.crow.finetune import finetune
from crowlib.methods.crow.matching import Matches, join_prototypes
from crowlib.methods.settings import Settings


def main(job: Job) -> None:
    seen = read_stage(job.input.prototypes, "prototypes").seeds
    clusters = read_stage(job.input.clusters, "clusters").seeds
    matching = read_stage(job.input.matching, "matching").seeds
    settings, found = Settings(finetune=job.params.finetune), {}
    seeds = sorted(set(seen) - set(job.done_seeds(*KINDS)))  # `predict` adds those.
    for task in load_tasks(job, seeds, settings=settings):
        halves = seen[task.seed]["prototypes"], clusters[task.seed]["prototypes"]
        matches = Matches.from_arrays(matching[task.seed])
        tuned = finetune(join_prototypes(*halves, matches, job.params.scale), task)
        found[task.seed] = {
            "classifier": classifier_arrays(tuned.head),
            "tail": tuned.tail,
            "losses": np.array(tuned.losses, np.float32),
        }
    stage = Stage({"classes": job.params.seen}, found)
    write_stage(job.output.checkpoint, "checkpoint", stage, job.origin)
