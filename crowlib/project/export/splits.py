"""On which side of a split each image falls."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import xxhash
from scipy.cluster.hierarchy import DisjointSet

from crowlib.core.checksums import checksum
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.methods.learning.duplicates import find_originals
from crowlib.project.export.crops import find_copies
from crowlib.project.export.groups import share_groups, share_without_ties
from crowlib.project.export.options import Options
from crowlib.project.session import Session
from crowlib.project.store.export_records import SIDES, Draw
from crowlib.project.store.image_columns import group_values
from crowlib.project.store.state import State
from crowlib.project.store.tables import Images, Texts

log = logging.getLogger(__name__)


def draw_sides(
    session: Session,
    state: State,
    labels: Mapping[int, str],
    files: Mapping[int, Path],
    options: Options,
) -> tuple[dict[int, str], Draw]:
    """Give each labelled row a side. Also return what the project must remember of it.

    In a split by a column, a copy of an image on another side may get none.
    """
    if not options.shares:
        return {}, Draw()
    if session.read_only:
        log.warning(
            "%s is read-only, so it cannot remember new sides. A later export may test "
            "on images that this one has in train.",
            session.folder,
        )
    earlier, digests = session.draw(options.shares), _digests(state.images)
    files = {row: files[row] for row in files if state.images.has_features[row]}
    seen = {digest for digest, other in earlier.copies if digest == other}
    new = {row for row in labels if row in files and digests[row] not in seen}
    pairs = [*find_copies(state.features, files, new, state.scales)]
    in_train = {digest for digest, side in earlier.sides.items() if side == SIDES[0]}
    offline = in_train.intersection(digests).difference(digests[[*files]])
    if new and offline:
        log.warning(
            "Warning: the files of %s in train are gone, so crops and mirror images of "
            "those cannot be found, and may be on another side.",
            counted(len(offline), "image"),
        )
    else:
        pairs += zip(new, new, strict=True)
    copies = {(digests[one], digests[other]) for one, other in pairs}
    copies |= _copies_of_departed(session, state, earlier)
    before, salt = earlier.sides, ""
    if options.redraw:
        before, salt = {}, checksum(str(sorted(before.items())).encode())
    links, by = {*earlier.copies, *copies}, options.split_by
    groups = None if by is None else group_values(state.images, by)
    sides = assign_sides(
        state.images, labels, options.shares, before, links, salt, groups
    )
    if groups is not None and len(set(sides.values())) < np.count_nonzero(
        options.shares
    ):
        linked = _linked(
            [*zip(digests, digests[state.images.original], strict=True), *links]
        )
        families = np.array([linked[digest] for digest in digests], object)
        held = {n: SIDES.index(before[d]) for n, d in enumerate(digests) if d in before}
        sides = share_without_ties(groups, families, labels, options.shares, held)
        _require_all_sides(sides, len(set(groups[[*labels]])), bool(before), options)
    by_digest = {digests[row]: side for row, side in sides.items()}
    keys = state.images.features
    trained = {digests[r]: keys[r] for r in sides if sides[r] == SIDES[0] and keys[r]}
    return sides, Draw(options.shares, by_digest, copies, options.redraw, trained)


def _require_all_sides(
    sides: Mapping[int, str], n_groups: int, is_bound: bool, options: Options
) -> None:
    asked = [side for side, share in zip(SIDES, options.shares, strict=False) if share]
    if empty := [side for side in asked if side not in sides.values()]:
        cause = "it would hold only copies of images on other sides"
        if n_groups < len(asked):
            cause = f"that column has only {counted(n_groups, 'value')}"
        elif is_bound:
            cause = "an earlier split holds its images on other sides; add --redraw"
        raise CrowError(
            f"a split by {options.split_by!r} leaves no image for {empty[0]}, as {cause}"
        )


def _copies_of_departed(
    session: Session, state: State, earlier: Draw
) -> set[tuple[str, str]]:
    """Pair each training image that has left with its duplicates, if any have come."""
    digests, width = _digests(state.images), state.features.shape[1]
    gone = earlier.trained.keys() - set(digests)
    if not gone or earlier.sides.keys() >= set(digests):
        return set()
    rows = session.earlier_features({d: earlier.trained[d] for d in sorted(gone)})
    rows = {digest: row for digest, row in rows.items() if len(row) == width}
    names = [*rows, *digests]
    originals = find_originals(np.vstack([*rows.values(), state.features]))
    return {
        (names[first], names[row])
        for row, first in enumerate(originals.tolist())
        if first < min(row, len(rows))
    }


def assign_sides(
    images: Images,
    labels: Mapping[int, str],
    shares: Sequence[float],
    before: Mapping[str, str],
    copies: Iterable[tuple[str, str]],
    salt: str = "",
    groups: Texts | None = None,
) -> dict[int, str]:
    """Share out each class's rows, with one on every side if it has enough.

    An image whose digest is in ``before`` stays on that side, so that a model is never
    tested on what it was trained on. Duplicates and pairs of ``copies`` form a family,
    as do images with one value in ``groups``. A family goes to one side: the nearest to
    train that any of them has. Another ``salt`` gives another draw.
    """
    digests = _digests(images)
    pairs = [*zip(digests, digests[images.original], strict=True), *copies]
    if groups is not None:
        last = dict(zip(groups, digests, strict=True))
        pairs += zip(digests, map(last.__getitem__, groups), strict=True)
    linked, families, fixed = _linked(pairs), defaultdict(list), dict[str, int]()
    for row in labels:
        families[linked[digests[row]]].append(row)
    for digest in before.keys() & set(linked):
        family, side = linked[digest], SIDES.index(before[digest])
        fixed[family] = min(side, fixed.get(family, side))

    def turn(family: str) -> tuple[bool, int, int]:
        rows = families[family]
        chance = xxhash.xxh3_64_intdigest(f"{salt}{digests[rows[0]]}".encode())
        return family not in fixed, -len(rows), chance

    if groups is not None:
        ordered = {family: families[family] for family in sorted(families, key=turn)}
        return share_groups(ordered, labels, shares, fixed)
    wanted, totals = np.array(shares), np.zeros(len(shares))
    counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(shares)))
    left = Counter(labels[rows[0]] for rows in families.values())
    result: dict[int, str] = {}
    for family in sorted(families, key=turn):
        rows = families[family]
        have = counts[label := labels[rows[0]]]
        empty = np.flatnonzero((have == 0) & (wanted > 0))
        if family in fixed:
            side = fixed[family]
        elif left[label] <= len(empty):
            side = int(empty[0])
        else:  # The side that the class lacks most; the whole set's lack settles near ties.
            lack = wanted * (have.sum() + len(rows)) - have
            lack += 0.2 * np.tanh(wanted * totals.sum() - totals) * have.any()
            side = int(np.where(wanted, lack, -np.inf).argmax())
        left[label] -= 1
        totals[side] += len(rows)
        for row in rows:
            counts[labels[row]][side] += 1
            result[row] = SIDES[side]
    return result


def _linked(pairs: Sequence[tuple[str, str]]) -> DisjointSet:
    linked = DisjointSet(digest for pair in pairs for digest in pair)
    for pair in pairs:
        linked.merge(*pair)
    return linked


def _digests(images: Images) -> Texts:
    """An image whose file was gone when an old project was converted goes by its path."""
    digests = images.digest.copy()
    for row in np.flatnonzero(digests == ""):
        digests[row] = checksum(os.fsencode(images.path[row]))
    return digests
