"""Add a part of a user's images to the cache of ``crow discover``."""

import json
from pathlib import Path

import numpy as np

from crowlib.artifacts.files import read_origin
from crowlib.artifacts.manifests import read_files
from crowlib.artifacts.store import Lookup
from crowlib.core.atomic import write_file
from crowlib.core.devices import resolve_hardware
from crowlib.experiment.job import Job
from crowlib.features.extraction import fill_store
from crowlib.features.recipe import Recipe


def main(job: Job) -> None:
    params, files = job.params, read_files(job.input.manifest)
    rows = np.array_split(np.arange(len(files)), params.n_shards)[params.shard - 1]
    device, precision = resolve_hardware(params.device, params.precision)
    scales = read_origin(job.input.manifest)["scales"]
    recipe = Recipe(backbone=params.backbone, precision=precision, scales=scales)
    folder = recipe.folder(Path(params.cache, "features"))
    encoded = fill_store(files.take(rows), recipe, folder, device, params.batch_size)
    assert isinstance(encoded.lookup, Lookup)
    # If the cache is pruned, this job runs again.
    job.also.extend(segment.path for segment in encoded.lookup.segments)
    receipt = {"n_cached": len(encoded.rows), "skipped": encoded.skipped}
    write_file(job.output.receipt, json.dumps(receipt).encode())
