"""Encode image files, reusing whatever the store already holds.

torch is imported only once an image turns out to need it.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.store import Held, Lookup, append, look_up
from crowlib.core.arrays import Bools, Floats, Ints, row_blocks
from crowlib.core.atomic import require_writable
from crowlib.core.devices import Device, resolve_hardware
from crowlib.core.errors import CrowError, unknown
from crowlib.core.extras import require_extra
from crowlib.core.privacy import readers_of, visible_to
from crowlib.data.decoding.scales import Scales
from crowlib.data.files import ImageFiles
from crowlib.data.images import UnreadableImage, load_image
from crowlib.features.backbones.registry import BackboneSpec
from crowlib.features.progress import watched
from crowlib.features.recipe import VIEWS, Recipe, file_keys
from crowlib.features.settings import Extract

DEFAULTS = Extract()

Batches = Iterator[tuple[Ints, Floats]]  # Rows of a list of files, and their arrays.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoded:
    """The outcome for a list of files.

    Attributes
    ----------
    rows : array of shape (n,)
        The files that could be read, in increasing order.
    skipped : each other file's path, and the reason
    n_encoded : how many images were not yet in the store
    """

    rows: Ints
    skipped: dict[str, str]
    n_encoded: int
    recipe: Recipe
    lookup: Lookup | Held

    @property
    def features(self) -> Floats:
        """Unit rows of shape (n, d)."""
        if not len(self.rows):
            return np.empty((0, 0), np.float32)
        return self.lookup.read(self.rows)

    def blocks(self) -> Iterator[Floats]:
        """Return the same rows, a few thousand at a time."""
        return (self.lookup.read(self.rows[b]) for b in row_blocks(len(self.rows)))

    def require_all(self) -> None:
        """Fail if any file was skipped. This is for files that could be read before."""
        for path, reason in self.skipped.items():
            raise no_longer_readable(path, reason)


def no_longer_readable(path: object, reason: str) -> CrowError:
    return CrowError(
        f"{path} could be read when its features were made, but not now ({reason}); "
        "restore it, or start the run again"
    )


def encode_files(
    files: ImageFiles,
    spec: BackboneSpec,
    store: Path,
    *,
    device: Device = "auto",
    settings: Extract = DEFAULTS,
    view: str | None = None,
    scales: Scales | None = None,
    any_float: bool = False,
) -> Encoded:
    """Return the features of the files, or of an augmented ``view`` of them.

    They are held in memory, so the store may be pruned meanwhile.
    With ``scales``, the files must come from `deep.stamped`. With ``any_float``, features
    of another floating-point precision serve too, such as those that a GPU made.
    """
    if view not in (None, *VIEWS):
        raise unknown("view", str(view), VIEWS)
    device, precision = resolve_hardware(device, settings.precision)
    recipe = Recipe(backbone=spec, precision=precision, view=view, scales=scales)
    folder = recipe.folder(store)
    held = Held(folder, file_keys(files), recipe.float_folders(store) * any_float)
    skipped, n_encoded = _add_missing(
        files, held.found, held.add, recipe, folder, device, settings.batch_size
    )
    return Encoded(np.flatnonzero(held.found), skipped, n_encoded, recipe, held)


def fill_store(
    files: ImageFiles,
    recipe: Recipe,
    folder: Path,
    device: str,
    batch_size: int | None,
) -> Encoded:
    """Encode the files that the store in ``folder`` lacks, and leave all on the disk."""
    keys = file_keys(files)

    def add(batches: Batches, origin: Mapping[str, Any]) -> int:
        return append(folder, ((keys[rows], new) for rows, new in batches), origin)

    lookup = look_up(folder, keys)
    skipped, n_encoded = _add_missing(
        files, lookup.found, add, recipe, folder, device, batch_size
    )
    if n_encoded:
        lookup = look_up(folder, keys)
    if any(files.paths[row] not in skipped for row in np.flatnonzero(~lookup.found)):
        raise CrowError(
            f"encoded images were deleted from {folder} during the run; start it again"
        )
    return Encoded(np.flatnonzero(lookup.found), skipped, n_encoded, recipe, lookup)


def _add_missing(
    files: ImageFiles,
    found: Bools,
    add: Callable[[Batches, Mapping[str, Any]], int],
    recipe: Recipe,
    folder: Path,
    device: str,
    batch_size: int | None,
) -> tuple[dict[str, str], int]:
    """Encode the files that were not found. Return the skipped ones, and a count."""
    skipped: dict[str, str] = {}
    missing = _from_first_readable(files, np.flatnonzero(~found), skipped)
    n_encoded = 0
    if len(missing):
        require_extra("images", "encoding images")
        require_writable(folder, "Encoded images are kept there.")
        batches = _encode(files, missing, recipe, device, batch_size, skipped)
        origin = recipe.model_dump(mode="json", exclude={"scales"})
        with visible_to(readers_of(files.root / files.paths[row] for row in missing)):
            n_encoded = add(batches, origin)
    log.info("encoded %d of %d images in %s", n_encoded, len(files), recipe.precision)
    return skipped, n_encoded


def _from_first_readable(
    files: ImageFiles, rows: Ints, skipped: dict[str, str]
) -> Ints:
    """Skipped files are tried again on every run, but must not load the backbone."""
    for start, row in enumerate(rows):
        try:
            load_image(files.root / files.paths[row], min_side=1)
        except UnreadableImage as error:
            skipped[files.paths[row]] = str(error)
        else:
            return rows[start:]
    return rows[:0]


def _encode(
    files: ImageFiles,
    rows: Ints,
    recipe: Recipe,
    device: str,
    batch_size: int | None,
    skipped: dict[str, str],
) -> Batches:
    from tqdm import tqdm

    from crowlib.features.encoder import Encoder

    progress, key = watched(), recipe.folder(Path()).name
    encoders = progress.encoders if progress else {}
    encoder = encoders[key] = encoders.get(key) or Encoder(recipe, device, batch_size)
    if progress:
        progress.total = progress.total or len(rows)
    files = files.take(rows)
    paths = [files.root / path for path in files.paths]
    title = " ".join(filter(None, ["Encoding", files.root.name, recipe.view]))
    interval = 0.1 if sys.stderr.isatty() else 10  # Spare a log file.
    shown = {"unit": "image", "mininterval": interval, "disable": bool(progress)}
    with tqdm(desc=title, total=len(files), **shown) as bar:
        for batch in encoder.encode(paths, recipe.view, recipe.scales):
            skipped |= {files.paths[row]: why for row, why in batch.skipped.items()}
            bar.update(len(batch.rows) + len(batch.skipped))
            if batch.rows:
                yield rows[batch.rows], batch.values
            if progress:
                progress.advance(len(batch.rows) + len(batch.skipped))
