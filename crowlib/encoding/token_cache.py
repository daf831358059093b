"""Keep a domain's token cache on disk: complete, and no larger than its images need."""

import shutil

import numpy as np

from crowlib.artifacts.store import look_up, segment_files
from crowlib.artifacts.tokens import TokenSource, require_room
from crowlib.encoding.features import fill_store
from crowlib.encoding.recipe import file_keys, token_bytes


def fill_cache(source: TokenSource, device: str, batch_size: int | None) -> None:
    """Encode the images that the cache lacks, after checking that they will fit."""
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
