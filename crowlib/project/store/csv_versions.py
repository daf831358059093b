"""Find which version of ``predictions.csv`` a saved copy was made from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Bools, Ints
from crowlib.project.store.csv_rows import SavedRows, each
from crowlib.project.store.csv_view import label_code
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE, Texts

ROUNDING = 6e-5  # Of a confidence in the file.


@dataclass(frozen=True)
class Comparison:
    """A saved file beside one version of the project. Arrays go by the file's rows.

    Attributes
    ----------
    rows : each one's image in that version, or `NONE`
    differs : whether it has another label, or has been ticked as confirmed
    misfits : whether its stamp is not the one that the version would write
    missing : the paths that the version has and the file lacks
    answered_since : whether some later version had its label, as a confirmed one
    """

    version: Tables
    rows: Ints
    differs: Bools
    misfits: Bools
    missing: Texts
    answered_since: Bools


@dataclass(frozen=True)
class Origin:
    """The ``closest`` versions, latest first, and what any version has had of each row.

    Attributes
    ----------
    ever_listed, ever_stamped : whether some version had its path, and also its stamp
    """

    closest: list[Comparison]
    ever_listed: Bools
    ever_stamped: Bools


def find_origin(
    saved: SavedRows, versions: Iterable[Tables], by_stamp: Bools
) -> Origin:
    """Rank the versions by the stamps, then by the confidences, then by the differences.

    Nobody edits the first two. For rows ``by_stamp``, the stamp alone tells an edit.
    """
    listed, stamped, answered = np.zeros((3, len(saved)), bool)
    confidence, compare = saved.numbers("confidence"), _Comparer(saved)
    best, closest = (len(saved) + 1, True, 0), list[Comparison]()
    for version in versions:
        found = compare(version, answered)
        answered = answered | (~found.differs & version.confirmed[found.rows])
        listed |= found.rows != NONE
        stamped |= ~found.misfits
        gaps = np.abs(confidence - version.assignments.confidence[found.rows])
        distance = (
            int(found.misfits.sum()),
            bool((gaps[~found.differs & ~by_stamp] > ROUNDING).any()),
            int((found.differs & ~by_stamp).sum()) + len(found.missing),
        )
        if distance < best:
            best, closest = distance, []
        if distance == best:
            closest.append(found)
        if not any(distance):
            break
    return Origin(closest, listed, stamped)


class _Comparer:
    """Compares one file with many versions, most of which list the same images."""

    def __init__(self, saved: SavedRows) -> None:
        self._saved, self._lists = saved, dict[str, tuple[Ints, Texts]]()
        self._typed = {label: n for n, label in enumerate(set(saved.labels))}
        self._numbers = each(self._typed.__getitem__, saved.labels, int)
        self._typed_codes = each(_code, saved.labels, int)
        self._stamped = saved.stamps != ""
        self._stamp_codes = each(lambda code: int(code or "0", 16), saved.codes, int)

    def __call__(self, version: Tables, answered_since: Bools) -> Comparison:
        saved, (rows, missing) = self._saved, self._listing(version)
        names, labels = version.classes.name, version.labels[rows]
        codes, confirmed = (
            np.array([*map(_code, names)])[labels],
            version.confirmed[rows],
        )
        exact = np.array([self._typed.get(name, NONE) for name in names])[labels]
        # Another spelling is the same label, unless it is another class's exact name.
        is_name = np.array([label in version.numbers for label in self._typed])
        respelt = (codes == self._typed_codes) & ~is_name[self._numbers]
        same = ((exact == self._numbers) | respelt) & (confirmed | ~saved.ticked)
        fits = (codes == self._stamp_codes) & (confirmed == saved.was_confirmed)
        there = rows != NONE
        misfits = self._stamped & ~(fits & there)
        return Comparison(
            version, rows, ~(same & there), misfits, missing, answered_since
        )

    def _listing(self, version: Tables) -> tuple[Ints, Texts]:
        images = version.images
        if images.checksum not in self._lists:
            rows = np.array([images.rows.get(path, NONE) for path in self._saved.paths])
            self._lists[images.checksum] = (
                rows,
                np.delete(images.path, rows[rows != NONE]),
            )
        return self._lists[images.checksum]


def _code(label: str) -> int:
    return int(label_code(label), 16)
