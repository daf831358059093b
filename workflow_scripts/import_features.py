"""Check and normalise precomputed features."""

import numpy as np

from crowlib.artifacts.features import write_features
from crowlib.artifacts.manifests import read_files
from crowlib.data.precomputed import read_npz_features
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    paths = read_files(job.input.manifest).paths
    features = read_npz_features(job.input.npz)
    rows = np.arange(len(paths))
    write_features(job.output.features, [features], paths, rows, {}, job.origin)
