"""Decide which target clusters belong to seen classes."""

from crowlib.artifacts.stages import Stage, read_stage, write_stage
from crowlib.experiment.job import Job, log
from crowlib.experiment.loading import device_of, load_source, require_width
from crowlib.methods.crow.matching import count_cooccurrence, match_prototypes


def main(job: Job) -> None:
    seen, (source, labels) = job.params.seen, load_source(job)
    clusters = read_stage(job.input.clusters, "clusters").seeds
    found, seeds = job.split_seeds("matching")
    for seed in seeds:
        prototypes = clusters[seed]["prototypes"]
        require_width(job, source, prototypes.shape[1])
        counts = count_cooccurrence(
            source.features, labels, len(seen), prototypes, device_of(job)
        )
        matches = match_prototypes(
            counts, threshold=job.params.threshold, temperature=job.params.temperature
        )
        log.info("seed %d: %d clusters are unmatched", seed, matches.novel.sum())
        found[seed] = matches.arrays()
    stage = Stage({"classes": seen}, found)
    write_stage(job.output.matching, "matching", stage, job.origin)
