"""Check and normalise precomputed features."""

from pathlib import Path

import numpy as np

from crowlib.artifacts.features import write_features
from crowlib.artifacts.manifests import read_files, read_labels
from crowlib.core.checksums import checksum
from crowlib.core.errors import CrowError
from crowlib.core.privacy import readers_of, visible_to
from crowlib.data.precomputed import list_npz, read_npz_features
from crowlib.experiment.job import Job


def main(job: Job) -> None:
    npz, paths = Path(job.params.npz), read_files(job.input.manifest).paths
    own = list_npz(npz)
    if (own.files.paths, own.labels) != (paths, read_labels(job.input.manifest)):
        raise CrowError(
            f"{npz} has other labels or paths than the data set's first set of features; "
            "every set must list the same images in the same order"
        )
    features, rows = read_npz_features(npz), np.arange(len(paths))
    origin = job.origin | {"values": checksum(np.ascontiguousarray(features))}
    with visible_to(readers_of([npz])):
        write_features(job.output.features, [features], paths, rows, {}, origin)
