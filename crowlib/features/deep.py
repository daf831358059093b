"""Find the deep images among files, and tie their cached features to their scale."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowlib.artifacts.store import Held
from crowlib.core.arrays import Ints, row_blocks
from crowlib.core.devices import count_threads
from crowlib.core.errors import listing
from crowlib.core.wording import counted, printable
from crowlib.data.decoding.scales import Extent, Scales, extended, own_kinds
from crowlib.data.files import ImageFiles
from crowlib.features.recipe import ENCODING_VERSION, file_keys

Extents = Mapping[int, Extent]  # By row, for the deep images only.

RECORD = np.dtype([("kind", "S32"), ("low", "f8"), ("high", "f8")])
ORDINARY = Extent("", 0, 0)
MAX_THREADS = 8

log = logging.getLogger(__name__)


def joined(lists: Sequence[ImageFiles]) -> ImageFiles:
    """List several folders' files as one, each with the key that it had."""
    join = os.path.join  # As in `file_keys`.
    paths = [join(files.root, path) for files in lists for path in files.paths]
    return ImageFiles(Path(), paths, [s for files in lists for s in files.stamps])


def fix_scales(lists: Sequence[ImageFiles], cache: Path) -> Scales:
    """Choose the scales that the deep images of all the lists share."""
    return extended({}, survey(joined(lists), cache).values())


def survey(files: ImageFiles, cache: Path) -> Extents:
    """Measure the deep images. The cache spares later runs from opening any file."""
    held = _held(files, cache)
    missing = np.flatnonzero(~held.found)
    held.add(_measured(files.take(missing), missing), {})
    return _extents(held)


def surveyed(files: ImageFiles, cache: Path) -> Extents:
    """Return only what earlier runs have measured, and so open no image."""
    return _extents(_held(files, cache))


def _extents(held: Held) -> Extents:
    rows = np.flatnonzero(held.found)
    records = zip(rows.tolist(), held.read(rows).tolist(), strict=True)
    return {r: Extent(kind.decode(), *used) for r, (kind, *used) in records if kind}


def _held(files: ImageFiles, cache: Path) -> Held:
    return Held(cache / "extents" / str(ENCODING_VERSION), file_keys(files))


def _measured(files: ImageFiles, rows: Ints) -> Iterator[tuple[Ints, np.ndarray]]:
    if not files:
        return
    from crowlib.data.images import UnreadableImage, measure  # Slow to import.

    def extent(path: str) -> Extent | None:
        try:
            return measure(files.root / path) or ORDINARY
        except (
            UnreadableImage
        ):  # Encoding gives the reason, and a later run tries again.
            return None

    with ThreadPoolExecutor(min(count_threads(), MAX_THREADS)) as pool:
        for block in row_blocks(len(files), 64):
            found = list(pool.map(extent, files.paths[block]))
            if read := [row for row, one in enumerate(found) if one]:
                yield rows[block][read], np.array([*filter(None, found)], RECORD)


def stamped(files: ImageFiles, extents: Extents, scales: Scales) -> ImageFiles:
    """Add its scale to each deep image's stamp, and so to its key in a store."""
    stamps = list(files.stamps)
    for row, extent in extents.items():
        black, white = scales[extent.kind]
        stamps[row] += f" from {float(black)} to {float(white)}"
    return replace(files, stamps=stamps)


def warn_of_misfits(
    files: ImageFiles, extents: Extents, before: Scales, scales: Scales
) -> None:
    """Name the images whose level cannot be compared with that of the others."""
    cut = [row for row, one in extents.items() if one.is_cut_by(scales[one.kind])]
    new = own_kinds(scales, before)
    apart = [row for row, one in extents.items() if one.kind in new]
    faults = {
        "mostly beyond the scale that was fixed for such frames, so seen as nearly "
        "plain black or white": cut,
        "of a size or sample type that no earlier scale suits, so given a new one": apart,
    }
    for fault, rows in faults.items():
        if rows:
            names = printable(listing((files.paths[row] for row in rows), 3))
            log.warning(
                "Warning: %s %s: %s", counted(len(rows), "deep image"), fault, names
            )
