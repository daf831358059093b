"""Keep a domain's token cache on disk: complete, and no larger than its images need."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.store import look_up, segment_files
from crowlib.artifacts.tokens import read_token_file, write_token_file
from crowlib.core.errors import CrowError
from crowlib.data.files import ImageFiles
from crowlib.features.recipe import Recipe, file_keys, token_bytes


@dataclass(frozen=True)
class TokenSource:
    """``files`` are the rows of the feature file. The ``cache`` folder may be absent."""

    files: ImageFiles
    recipe: Recipe
    cache: Path

    @property
    def store(self) -> Path:
        return self.recipe.folder(self.cache)


def write_tokens(path: Path, source: TokenSource, origin: Mapping[str, Any]) -> None:
    recipe = source.recipe.model_dump_json()
    write_token_file(path, source.files, recipe, source.cache, origin)


def read_tokens(path: Path) -> TokenSource:
    files, recipe, cache = read_token_file(path)
    return TokenSource(files, Recipe.model_validate_json(recipe), cache)


def require_room(n_bytes: int, folder: Path) -> None:
    """Refuse to start on caches that the folder's disk cannot hold."""
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise CrowError(
            f"caching tokens needs {n_bytes / 1e9:.3g} GB more in {folder.resolve()}, "
            f"but the disk has {free / 1e9:.3g} GB free; make room, or lower "
            "extract.token_budget_gb to have them recomputed"
        )


def fill_cache(source: TokenSource, device: str, batch_size: int | None) -> None:
    """Encode the images that the cache lacks, after checking that they will fit."""
    from crowlib.features.extraction import fill_store  # Planning needs no decoders.

    source.store.mkdir(parents=True, exist_ok=True)
    n_kept = _drop_stale(source)
    needed = (len(source.files) - n_kept) * token_bytes(source.recipe.backbone)
    require_room(needed, source.store)
    encoded = fill_store(source.files, source.recipe, source.store, device, batch_size)
    encoded.require_all()


def clear_cache(source: TokenSource) -> None:
    if source.cache.exists():
        shutil.rmtree(source.cache)


def _drop_stale(source: TokenSource) -> int:
    """Remove all but the segments whose every row is still wanted; count those rows."""
    for other in source.cache.iterdir():
        if other != source.store and other.is_dir():
            shutil.rmtree(other)
    keys = np.unique(file_keys(source.files))
    lookup = look_up(source.store, keys)
    used = np.bincount(lookup.owners[lookup.found], minlength=len(lookup.segments))
    kept = {
        segment.path: segment.shape[0]
        for segment, n_used in zip(lookup.segments, used, strict=True)
        if n_used == segment.shape[0]
    }
    for path in {*segment_files(source.store), *source.store.glob(".*.tmp")} - {*kept}:
        path.unlink()
    return sum(kept.values())
