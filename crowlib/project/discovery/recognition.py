"""Find the images of a batch that a project has already, here or in another place."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowlib.data.files import MISSING, ImageFiles, is_file
from crowlib.project.store.identity import Identity, replaced, rows_with
from crowlib.project.store.locations import locate
from crowlib.project.store.state import Tables


@dataclass(frozen=True)
class Recognised:
    """What a project has of a batch, by the batch's rows.

    Attributes
    ----------
    rows : the project's row
    elsewhere : those whose files the project had in another place
    copied_from : that place, if the picture is still there too
    """

    rows: dict[int, int]
    elsewhere: list[int]
    copied_from: dict[int, Path]

    def without_copies(self) -> "Recognised":
        """Leave the images that were only copied where they are."""
        moved = [new for new in self.elsewhere if new not in self.copied_from]
        return Recognised(self.rows, moved, {})


def recognise(
    state: Tables, project: Path, files: ImageFiles, identities: list[Identity]
) -> Recognised:
    """Pair each file with at most one image that is the same picture.

    That is the image in the same place; or else one of the same name, as on a new drive; or
    else one whose own file is gone or overwritten. Any other copy is a new image.
    """
    old, rows = state.images, dict[int, int]()
    digests = [identity.digest for identity in identities]
    has_file = [identity.stamp != MISSING for identity in identities]
    alike = (same := rows_with(old.digest, digests)).tolist()
    places = dict(zip(alike, locate(state, project, rows=same), strict=True))

    def pair(
        candidates: Iterable[int],
        old_key: Callable[[int], Hashable],
        new_key: Callable[[int], Hashable],
    ) -> None:
        free, taken = defaultdict(list), set(rows.values())
        for row in sorted(set(candidates) - taken, reverse=True):
            free[old_key(row)].append(row)
        for new in range(len(files)) if free else ():
            if new not in rows and (found := free.get(new_key(new))):
                rows[new] = found.pop()

    def by_name(name: Callable[[str], str]) -> None:
        pair(
            alike,
            lambda row: (old.digest[row], name(old.file[row])),
            lambda new: (digests[new], name(files.paths[new])),
        )

    pair(
        alike,
        lambda row: (old.digest[row], places[row]),
        lambda new: (digests[new], files.root / files.paths[new]),
    )
    here = set(rows)
    by_name(str)
    if any(has_file):
        by_name(posixpath.basename)
    rest = sorted(set(alike) - {rows[new] for new in here})
    overwritten = replaced(old, rest, [places[row] for row in rest])
    lost = {row for row in rest if row in overwritten or not is_file(places[row])}
    pair(lost, old.digest.__getitem__, lambda new: has_file[new] and digests[new])
    elsewhere = sorted(new for new in rows.keys() - here if has_file[new])
    bare = np.flatnonzero(old.is_bare).tolist()
    pair(bare, old.file.__getitem__, files.paths.__getitem__)
    pair(bare, lambda row: old.path[row].partition("/")[2], files.paths.__getitem__)
    copies = {new: places[rows[new]] for new in elsewhere if rows[new] not in lost}
    return Recognised(rows, elsewhere, copies)
