"""Cluster the target, and train a prototype for each cluster."""

from crowlib.artifacts.stages import Stage, write_stage
from crowlib.experiment.job import Job, log
from crowlib.experiment.loading import class_count, load_target, target_rows, unshuffled
from crowlib.methods.crow.prototypes import cluster_target
from crowlib.methods.settings import Clustering


def main(job: Job) -> None:
    params, target = job.params, load_target(job).features
    found, seeds = job.split_seeds("clusters")
    settings = Clustering(**params.clustering)
    for seed in seeds:
        count = class_count(job, seed)
        clusters = cluster_target(
            target, count, settings, scale=params.scale, seed=seed, device=params.device
        )
        log.info("seed %d: %d clusters by %s", seed, count, clusters.backend)
        found[seed] = {
            "assignments": unshuffled(clusters.assignments),
            "prototypes": clusters.prototypes,
            "backend": clusters.backend,
        }
    stage = Stage({"rows": target_rows(job)}, found)
    origin = job.origin | {"backend": found[params.seeds[-1]]["backend"]}
    write_stage(job.output.clusters, "clusters", stage, origin)
