"""Train a prototype for each seen class on the source."""

from crowlib.artifacts.stages import Stage, write_stage
from crowlib.experiment.job import Job
from crowlib.experiment.loading import load_source
from crowlib.methods.crow.prototypes import train_prototypes


def main(job: Job) -> None:
    params, (source, labels) = job.params, load_source(job)
    found, seeds = job.split_seeds("prototypes")
    for seed in seeds:
        prototypes = train_prototypes(
            source.features, labels, len(params.seen), scale=params.scale, seed=seed
        )
        found[seed] = {"prototypes": prototypes}
    stage = Stage({"classes": params.seen}, found)
    write_stage(job.output.prototypes, "prototypes", stage, job.origin)
