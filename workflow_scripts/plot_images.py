"""Show the first seed's most confident images, and its most confident mistakes."""

import numpy as np

from crowlib.artifacts.stages import read_stage
from crowlib.core.privacy import readers_of, visible_to
from crowlib.evaluation.galleries import Outcome, plot_failures, plot_gallery
from crowlib.experiment.job import Job
from crowlib.experiment.loading import row_files, row_labels
from crowlib.features.recipe import scales_of


def main(job: Job) -> None:
    source = job.input.source, job.input.source_manifest
    target = job.input.target, job.input.target_manifest
    saved = read_stage(job.input.predictions, "predictions")
    seed, found = next(iter(saved.seeds.items()))
    source_folder, target_folder = job.params.folders
    rows, files = saved.shared["rows"], row_files(*target, target_folder)
    outcome = Outcome(
        [files[row] for row in rows],
        np.array(row_labels(*target))[rows],
        found["labels"],
        found["confidence"],
        saved.shared["classes"],
        job.params.protocol,
        scales_of(job.input.target),
    )
    pictures = row_files(*source, source_folder)
    examples = dict(zip(row_labels(*source), pictures, strict=True))
    title = f"{job.params.method} on {job.params.title}, seed {seed}"
    with visible_to(readers_of([*files, *pictures])):
        plot_gallery(job.output.gallery, outcome, examples, title)
        plot_failures(job.output.failures, outcome, title)
