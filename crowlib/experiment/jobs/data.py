"""Jobs that list a domain and bring in precomputed features."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.features import write_features
from crowlib.artifacts.manifests import read_files, write_manifest
from crowlib.artifacts.stages import Stage, write_stage
from crowlib.data import emoji
from crowlib.data.labelled import list_domain
from crowlib.data.precomputed import list_npz, read_npz_features
from crowlib.experiment.jobs.loading import row_labels


def render_emoji(output: Path) -> None:
    unfinished = output.with_name(f".{output.name}.tmp")
    shutil.rmtree(unfinished, ignore_errors=True)
    emoji.render(unfinished)
    unfinished.rename(output)


def manifest(
    output: Path,
    state: str,
    origin: dict[str, Any],
    order: list[str] | None,
    domains: list[str],
    root: Path = Path(),
    domain: str = "",
    npz: Path | None = None,
    fetched: Path | None = None,
) -> None:
    found = list_npz(npz) if npz else list_domain(root, domain, order, domains)
    origin = origin | {"state": state, "digest": found.digest()}
    write_manifest(output, found.files, found.labels, origin)


def import_features(
    output: Path, manifest: Path, npz: Path, origin: dict[str, Any]
) -> None:
    paths = read_files(manifest).paths
    rows = np.arange(len(paths))
    write_features(output, [read_npz_features(npz)], paths, rows, {}, origin)


def select_rows(
    output: Path,
    features: Path,
    manifest: Path,
    classes: list[str],
    origin: dict[str, Any],
) -> None:
    """Remove the classes that a split keeps out of the target. Only rows are saved."""
    rows = np.flatnonzero(np.isin(row_labels(features, manifest), classes))
    write_stage(output, "selection", Stage({"rows": rows}, {}), origin)
