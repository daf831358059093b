"""What the scripts that encode images share.

Their rules have the input ``manifest``, and ``clean`` if the result must have the same
rows as that feature file. Their params are ``backbone``, ``precision`` and ``view``.
"""

import logging
from pathlib import Path
from typing import Literal

import numpy as np

from crowlib.artifacts import features
from crowlib.artifacts.files import read_origin
from crowlib.artifacts.manifests import read_files
from crowlib.core.arrays import Ints
from crowlib.core.devices import resolve_device, resolve_precision
from crowlib.core.errors import CrowError
from crowlib.data.files import ImageFiles
from crowlib.experiment.job import Job
from crowlib.features.recipe import Recipe, scales_of

# Snakemake deletes a job's outputs before it reruns the job, so this is not one.
STORE = Path("results/store")

log = logging.getLogger(__name__)


def cache_folder(token_file: Path) -> Path:
    return STORE / token_file.relative_to(STORE.parent).with_suffix(".cache")


def recipe_of(job: Job, output: Literal["features", "tokens"]) -> Recipe:
    params = job.params
    precision = resolve_precision(params.precision, resolve_device(params.device))
    if output == "tokens" and not params.cache:
        # This job encodes nothing and so has no GPU, whose precision the features had.
        precision = read_origin(job.input.clean)["precision"].split()[0]
    return Recipe(
        backbone=params.backbone,
        precision=precision,
        view=params.view,
        output=output,
        scales=scales_of(job.input.manifest),
    )


def files_to_encode(job: Job) -> tuple[ImageFiles, Ints]:
    """List the job's images, and their rows in the manifest."""
    files = read_files(job.input.manifest)
    if not getattr(job.input, "clean", None):
        return files, np.arange(len(files))
    rows = features.read_manifest_rows(job.input.clean)
    return files.take(rows), rows


def encode_part(job: Job, index: int, n_parts: int) -> None:
    """Encode one of a domain's equal parts, counted from 0, into the job's output."""
    from crowlib.features.extraction import fill_store  # Planning needs no decoders.

    files, rows = files_to_encode(job)
    mine = np.array_split(np.arange(len(files)), n_parts)[index]
    files, rows, recipe = files.take(mine), rows[mine], recipe_of(job, "features")
    device, batch_size = resolve_device(job.params.device), job.params.batch_size
    encoded = fill_store(files, recipe, recipe.folder(STORE), device, batch_size)
    if job.params.view:
        encoded.require_all()
    made = {
        "precision": recipe.precision,
        "scales": recipe.scales,
        "n_encoded": encoded.n_encoded,
    }
    features.write_features(
        job.output.features,
        encoded.blocks(),
        [files.paths[row] for row in encoded.rows],
        rows[encoded.rows],
        encoded.skipped,
        job.origin | made,
    )


def join_shards(job: Job) -> None:
    origins = [read_origin(shard) for shard in job.input.shards]
    totals = {
        "precision": " and ".join(sorted({made["precision"] for made in origins})),
        "scales": scales_of(job.input.manifest),
        "n_encoded": sum(made["n_encoded"] for made in origins),
    }
    features.join_features(job.output.features, job.input.shards, job.origin | totals)


def report_skipped(job: Job) -> None:
    """Log the images that could not be read, and fail if that is all of them."""
    output = job.output.features
    if not (skipped := features.read_skipped(output)):
        return
    for path, reason in skipped.items():
        log.info("skipped %s: %s", path, reason)
    n_read = len(features.read_manifest_rows(output))
    root = read_files(job.input.manifest).root
    path, reason = next(iter(skipped.items()))
    summary = f"{len(skipped)} of {len(skipped) + n_read} images in {root}"
    if not n_read:
        output.unlink()
        raise CrowError(f"cannot read {summary}; for example {path}: {reason}")
    log.warning("skipped %s; for example %s: %s", summary, path, reason)
