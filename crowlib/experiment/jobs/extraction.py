"""Jobs that fetch weights and encode a domain's images."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crowlib.artifacts import features as feature_files
from crowlib.artifacts.manifests import read_files
from crowlib.core.arrays import Ints
from crowlib.core.atomic import replacing
from crowlib.core.devices import Device, Precision, resolve_device, resolve_precision
from crowlib.core.errors import CrowError
from crowlib.core.validation import StrictModel
from crowlib.data.files import ImageFiles
from crowlib.features.backbones import weights as weight_files
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.recipe import Recipe

# Snakemake deletes a job's outputs before it reruns the job, so this is not one.
STORE = Path("results/store")

log = logging.getLogger(__name__)


class Encoding(StrictModel):
    """The arguments that all encoding jobs share.

    Attributes
    ----------
    version : only makes the job rerun when the encoding changes
    clean : the domain's feature file, if the job must give the same rows
    weights : only makes the job wait for the download
    """

    manifest: Path
    backbone: BackboneSpec
    precision: Literal["auto"] | Precision
    view: str | None
    version: int
    clean: Path | None = None
    weights: Path | None = None
    device: Device = "cpu"
    batch_size: int | None = None

    def recipe(self, output: Literal["features", "tokens"]) -> Recipe:
        precision = resolve_precision(self.precision, resolve_device(self.device))
        return Recipe(
            backbone=self.backbone, precision=precision, view=self.view, output=output
        )

    def files(self) -> tuple[ImageFiles, Ints]:
        """The files to encode, and their rows in the manifest."""
        files = read_files(self.manifest)
        if self.clean is None:
            return files, np.arange(len(files))
        rows = feature_files.read_manifest_rows(self.clean)
        return files.take(rows), rows


def fetch_weights(output: Path, backbone: BackboneSpec) -> None:
    """Download the weights, and note where they are."""
    checkpoint = weight_files.fetch(backbone)
    with replacing(output) as temporary:
        temporary.write_text(f"{checkpoint}\n", "utf-8", "surrogateescape")


def extract(
    output: Path, origin: dict[str, Any], shards: Sequence[Path] = (), **arguments: Any
) -> None:
    """Encode a whole domain, or join its shards."""
    job = Encoding(**arguments)
    if shards:
        _join(output, shards, origin)
    else:
        extract_shard(output, origin, (0, 1), **arguments)
    n_read = len(feature_files.read_manifest_rows(output))
    skipped = feature_files.read_skipped(output)
    for path, reason in skipped.items():
        log.info("skipped %s: %s", path, reason)
    if skipped:
        root, (path, reason) = (
            read_files(job.manifest).root,
            next(iter(skipped.items())),
        )
        summary = f"{len(skipped)} of {len(skipped) + n_read} images in {root}"
        if not n_read:
            output.unlink()
            raise CrowError(f"cannot read {summary}; for example {path}: {reason}")
        log.warning("skipped %s; for example %s: %s", summary, path, reason)


def extract_view(
    output: Path, origin: dict[str, Any], shards: Sequence[Path] = (), **arguments: Any
) -> None:
    extract(output, origin, shards, **arguments)


def extract_shard(
    output: Path, origin: dict[str, Any], part: tuple[int, int], **arguments: Any
) -> None:
    """Encode part ``(i, n)`` of a domain: the one at index i of n equal parts."""
    from crowlib.features.extraction import fill_store

    job = Encoding(**arguments)
    files, rows = job.files()
    mine = np.array_split(np.arange(len(files)), part[1])[part[0]]
    files, rows, recipe = files.take(mine), rows[mine], job.recipe("features")
    device = resolve_device(job.device)
    encoded = fill_store(files, recipe, recipe.folder(STORE), device, job.batch_size)
    if job.clean:
        encoded.require_all()
    feature_files.write_features(
        output,
        encoded.blocks(),
        [files.paths[row] for row in encoded.rows],
        rows[encoded.rows],
        encoded.skipped,
        origin | {"precision": recipe.precision, "n_encoded": encoded.n_encoded},
    )


def _join(output: Path, shards: Sequence[Path], origin: dict[str, Any]) -> None:
    origins = [feature_files.read_origin(shard) for shard in shards]
    record = {
        "precision": " and ".join(sorted({made["precision"] for made in origins})),
        "n_encoded": sum(made["n_encoded"] for made in origins),
    }
    feature_files.join_features(output, shards, origin | record)


def cache_folder(token_file: Path) -> Path:
    return STORE / token_file.relative_to(STORE.parent).with_suffix(".cache")


def cache_tokens(
    output: Path, origin: dict[str, Any], cache: bool, reserved: int, **arguments: Any
) -> None:
    """Write a token file; ``reserved`` is its share of the budget, in bytes."""
    from crowlib.features.token_cache import (
        TokenSource,
        clear_cache,
        fill_cache,
        write_tokens,
    )

    job = Encoding(**arguments)
    source = TokenSource(job.files()[0], job.recipe("tokens"), cache_folder(output))
    if cache:
        log.info("the cache takes %.2f GB of the budget", reserved / 1e9)
        fill_cache(source, resolve_device(job.device), job.batch_size)
    else:
        clear_cache(source)
        log.info("past extract.token_budget_gb: these tokens will be recomputed")
    write_tokens(output, source, origin)
