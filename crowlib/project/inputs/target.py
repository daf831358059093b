"""Read the images to be labelled: a folder, a CSV list or an ``.npz`` file of features."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from crowlib.core import limits
from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.data.csv_columns import Row, read_pairs
from crowlib.data.files import (
    ImageFiles,
    find_images,
    require_images,
    stamp_files,
    without,
)
from crowlib.data.formats import names_an_image
from crowlib.data.precomputed import read_unlabelled_npz
from crowlib.data.spelling import Speller
from crowlib.features.embedder import Embedded, Embedder
from crowlib.methods.same_model import FEWEST_ROWS, from_another_model
from crowlib.project.inputs.exported import Exports, without_exports
from crowlib.project.inputs.source import is_npz, on_disk, require_listed
from crowlib.project.store import image_columns
from crowlib.project.store.identity import Identity, identify, rows_with
from crowlib.project.store.state import State, Tables
from crowlib.project.store.tables import Texts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listed:
    """Images by name, with their features if those were given in place of files.

    ``given`` has each path's cell of `Images.given`, if the images came in a table.
    """

    files: ImageFiles
    features: Floats | None = None
    n_left_out: int = 0
    is_folder: bool = False
    identities: Sequence[Identity] = ()
    given: Mapping[str, str] | None = None

    @property
    def digests(self) -> list[str]:
        return [identity.digest for identity in self.identities]

    def cells(self, paths: Sequence[str]) -> list[str]:
        """Return the cell of `Images.given` for each of these images."""
        return [self.given[path] for path in paths] if self.given else [""] * len(paths)

    def take(self, rows: Ints) -> "Listed":
        """Keep some of the images, which have neither features nor identities yet."""
        return replace(self, files=self.files.take(rows))

    def identified(self, state: Tables) -> "Listed":
        """Read the files, to tell which pictures the project has already."""
        return replace(self, identities=identify(self.files, self.features, state))

    def without_exports(self, exports: Exports) -> "Listed":
        """Leave out the copies of a project's own exports, if a folder was searched."""
        if not self.is_folder:
            return self
        files = require_images(without_exports(self.files, exports))
        n_left_out = self.n_left_out + len(self.files) - len(files)
        return Listed(files, None, n_left_out, True)

    def to_encode(self, known: State | None) -> ImageFiles:
        """List the files that have no features, either given or in the project."""
        if self.features is not None:
            return self.files.take([])
        have = _features_by_digest(known, self.digests)
        return self.files.take(r for r, d in enumerate(self.digests) if d not in have)


def list_target(path: Path, leave_out: Sequence[Path | str] = ()) -> Listed:
    """A folder goes without ``leave_out`` and marked exports; a list is whole."""
    if is_npz(path):
        paths, features = read_unlabelled_npz(path)
        if len(set(paths)) < len(paths) or not all(map(str.strip, paths)):
            raise CrowError(
                f"the paths in {path} must all differ, and none may be empty"
            )
        root = path.absolute().parent.resolve()
        return Listed(ImageFiles(root, paths, [""] * len(paths)), features)
    if not path.is_file():
        everything = find_images(path)
        files = require_images(without(without_exports(everything, {}), leave_out))
        return Listed(files, None, len(everything) - len(files), True)
    if names_an_image(path.name):
        raise CrowError(
            f"{path} is not a folder, but a single image; give a folder, a CSV file "
            "with the column path, or an .npz file"
        )
    root, speller = path.absolute().parent, Speller()
    rows = read_pairs(path, ("path", "path"), names_an_image)
    if not rows:
        raise CrowError(f"{path} lists no images")
    given = _other_columns(rows, [on_disk(root, row, speller) for row in rows])
    return Listed(require_listed(stamp_files(root, sorted(given)), path), given=given)


def _other_columns(rows: list[Row], paths: list[str]) -> dict[str, str]:
    """Give each path the further cells of its first row."""
    widest = max((row.further for row in rows), key=len)
    columns = {
        name: [row.further[n][1] if n < len(row.further) else "" for row in rows]
        for n, name in enumerate(image_columns.renamed([name for name, _ in widest]))
    }
    given, unlike = dict[str, str](), list[Row]()
    cells = image_columns.packed(columns, len(rows))
    for row, path, cell in zip(rows, paths, cells, strict=True):
        if given.setdefault(path, cell) != cell:
            unlike.append(row)
    if unlike:
        log.warning(
            "Warning: passed over %s whose image is listed above with other values, such "
            "as %s.",
            counted(len(unlike), "row"),
            unlike[0].place,
        )
    return given


def encode_new(
    listed: Listed,
    embedder: Embedder | None,
    known: State | None,
    *,
    may_be_empty: bool = False,
) -> tuple[Embedded, list[Identity]]:
    """Return the readable images and their identities. Known pictures are not encoded."""
    files, digests = listed.files, listed.digests
    if listed.features is not None:
        return Embedded(files, listed.features, {}), [*listed.identities]
    assert embedder
    have = _features_by_digest(known, digests)
    found = {p: have[d] for p, d in zip(files.paths, digests, strict=True) if d in have}
    skipped, scales = dict(files.ignored), embedder.scales
    if new := listed.to_encode(known):
        encoded = embedder.embed(new, may_be_empty=may_be_empty or bool(found))
        found |= zip(encoded.files.paths, encoded.features, strict=True)
        skipped, scales = skipped | encoded.skipped, encoded.scales
    rows = [row for row, path in enumerate(files.paths) if path in found]
    features = np.array([found[files.paths[row]] for row in rows])
    embedded = Embedded(files.take(rows), features, skipped, scales)
    return embedded, [listed.identities[row] for row in rows]


def _features_by_digest(known: State | None, digests: list[str]) -> dict[str, Floats]:
    if known is None:
        return {}
    rows = rows_with(known.images.digest, filter(None, digests))
    rows = rows[known.images.has_features[rows]].tolist()
    return {known.images.digest[row]: known.features[row] for row in rows}


def check_room(listed: Listed, held: Texts | None = None) -> None:
    """Refuse too large a project. ``held`` are the digests of images that it will keep.

    A listed picture that is among those does not count again.
    """
    n_images = len(listed.files)
    if held is not None:
        n_images += len(held) - len(rows_with(held, listed.digests))
    limits.PROJECT.check(
        n_images, f"a project of {n_images:,} images", "divide them among several"
    )


def check_width(features: Floats, width: int, what: str) -> None:
    if features.shape[1] != width:
        raise CrowError(
            f"{what} {width} features per image, but got {features.shape[1]}; use the "
            "same backbone and weights for all"
        )


def check_given(features: Floats, known: Floats, classes: Ints, whose: str) -> None:
    """Refuse given features that cannot be from the model that made the ``known`` ones."""
    check_width(features, known.shape[1], f"{whose} has")
    there = known.any(axis=1)
    if len(features) < FEWEST_ROWS:
        log.warning(
            "Warning: under %d rows are too few to check for another model's features.",
            FEWEST_ROWS,
        )
    if there.any() and from_another_model(
        features, known[there] if not there.all() else known, classes[there]
    ):
        raise CrowError(
            f"these features seem to be another model's: their cosines to those that "
            f"{whose} has are no higher than chance. Use the same backbone and weights "
            "for all."
        )
