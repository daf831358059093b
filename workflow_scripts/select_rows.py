"""List the target's rows that a split keeps, without their labels."""

import numpy as np

from crowlib.artifacts.stages import Stage, write_stage
from crowlib.experiment.job import Job
from crowlib.experiment.loading import row_labels


def main(job: Job) -> None:
    labels = row_labels(job.input.features, job.input.manifest)
    rows = np.flatnonzero(np.isin(labels, job.params.classes))
    write_stage(job.output.rows, "selection", Stage({"rows": rows}, {}), job.origin)
