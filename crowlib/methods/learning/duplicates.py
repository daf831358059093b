"""Find the images that are copies of one picture, exact or slightly altered."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowlib.core.arrays import Floats, Ints, best_cosines, members_of, row_blocks
from crowlib.core.copies import COPY_COSINE, first_copies

# Cosines depend on the backbone, so a duplicate's distance is measured against the usual
# distance from an image to the neighbour of this rank.
USUAL_RANK, SHARE_OF_USUAL, MAX_DISTANCE = 5, 0.2, 0.05
MOST_PROBES, FEWEST_PROBES = 256, 32  # The images that this is measured on.
ROWS_PER_PROBE = 16  # Each is compared with all rows, so a small batch gets few.
WHOLE_ROWS = 12_000  # Past this, only rows that share a landmark are compared.
ROWS_PER_LANDMARK, LANDMARKS_PER_ROW = 500, 3
SETTLED_ROWS = 4096  # Fewer earlier rows tell the usual distance badly, and are redone.
# In so many random directions, under one pair in 100,000 seems this much further apart.
SKETCH, STRETCH = 64, 2
TILE, MOST_PAIRS = 2048, 2_000_000


def find_originals(features: Floats) -> Ints:
    """Return for each unit row the first row that it is linked to by near copies."""
    return extend_originals(features[:0], np.zeros(0, np.int64), features)


def extend_originals(earlier: Floats, originals: Ints, new: Floats) -> Ints:
    """Do the same for the ``earlier`` rows and then the ``new``, given the former's result.

    Earlier rows are not compared with each other, but a new one can link two of them.
    """
    if 0 < len(earlier) < SETTLED_ROWS:
        return find_originals(np.vstack([earlier, new]))
    rows, start = _Stacked(earlier, new), len(earlier)
    firsts = np.concatenate([originals, start + first_copies(new)])
    distinct = firsts == np.arange(len(firsts))
    copies = np.flatnonzero(~distinct[:start])
    if len(
        linked := np.union1d(copies, originals[copies])
    ):  # Near copies are distinct.
        distinct[linked] = first_copies(earlier[linked]) == np.arange(len(linked))
    distinct[start:] &= new.any(axis=1)
    numbers = np.flatnonzero(distinct)
    if len(numbers) <= USUAL_RANK:
        return firsts
    least, fresh = _least_cosine(rows, numbers), numbers[numbers >= start]
    groups: Iterable[Ints]
    if len(fresh) > WHOLE_ROWS:
        groups = _buckets(rows, numbers)
    else:
        groups = [np.concatenate([_within_reach(earlier, new, least), fresh])]
    return _joined(firsts, chain.from_iterable(_pairs(rows, g, least) for g in groups))


@dataclass(frozen=True)
class _Stacked:
    """Two arrays as one, without the copy that `np.vstack` would make."""

    earlier: Floats
    new: Floats

    def take(self, numbers: Ints) -> Floats:
        """The numbers must be in order."""
        old, new = np.split(numbers, [np.searchsorted(numbers, len(self.earlier))])
        parts = _rows(self.earlier, old), _rows(self.new, new - len(self.earlier))
        return np.vstack(parts) if len(old) and len(new) else parts[len(new) > 0]

    def blocks(self, numbers: Ints) -> Iterator[Floats]:
        return (self.take(numbers[block]) for block in row_blocks(len(numbers), TILE))


def _rows(array: Floats, numbers: Ints) -> Floats:
    """Take rows by their sorted numbers, without a copy if there is no gap."""
    if len(numbers) and numbers[-1] - numbers[0] == len(numbers) - 1:
        return array[numbers[0] : numbers[-1] + 1]
    return array[numbers]


def _least_cosine(rows: _Stacked, numbers: Ints) -> float:
    """Return the cosine from which two of the numbered rows are copies."""
    affordable = max(
        len(rows.new) // ROWS_PER_PROBE, MOST_PROBES * WHOLE_ROWS // len(numbers)
    )
    n_probes = int(np.clip(affordable, FEWEST_PROBES, MOST_PROBES))
    probes = rows.take(numbers[:: len(numbers) // n_probes + 1])
    if not len(probes := probes[probes.any(axis=1)]):
        return COPY_COSINE
    best = best_cosines(probes, rows.blocks(numbers), USUAL_RANK + 1)
    usual = 1 - float(np.median(best.min(axis=1)))
    return min(1 - min(SHARE_OF_USUAL * usual, MAX_DISTANCE), COPY_COSINE)


def _within_reach(earlier: Floats, new: Floats, least: float) -> Ints:
    """List the earlier rows that a few random directions do not part from all new ones."""
    width = new.shape[1]
    if min(len(new), width) <= SKETCH or not len(
        earlier
    ):  # No sketch would be cheaper.
        found = (
            (earlier[b] @ new.T).max(axis=1) >= least for b in row_blocks(len(earlier))
        )
        return np.flatnonzero(np.concatenate([np.zeros(0, bool), *found]))
    normal = np.random.default_rng(0).standard_normal((width, SKETCH), np.float32)
    axes = np.linalg.qr(normal)[0]
    others, reach = new @ axes, STRETCH * (1 - least) * SKETCH / width
    # With these, one product gives minus half the squared distance, but for a row's length.
    others = np.column_stack([others, (others**2).sum(axis=1) / -2])
    near = np.empty(len(earlier), bool)
    for block in row_blocks(len(earlier), TILE // 2):
        some = earlier[block] @ axes
        scores = others @ np.pad(some, ((0, 0), (0, 1)), constant_values=1).T
        near[block] = (some**2).sum(axis=1) / 2 - scores.max(axis=0) <= reach
    return np.flatnonzero(near)


def _buckets(rows: _Stacked, numbers: Ints) -> list[Ints]:
    """Give each row to its few nearest landmarks, and list the rows of each."""
    chosen = np.random.default_rng(0).permutation(numbers)
    landmarks = rows.take(np.sort(chosen[: len(numbers) // ROWS_PER_LANDMARK]))
    landmarks = landmarks - landmarks.mean(axis=0)
    centre = sum(block.sum(axis=0) for block in rows.blocks(numbers)) / len(numbers)
    marks = []
    for block in rows.blocks(numbers):
        scores, each = (block - centre) @ landmarks.T, np.arange(len(block))
        nearest = np.empty((len(block), LANDMARKS_PER_ROW), np.int64)
        for best in nearest.T:
            best[:] = scores.argmax(axis=1)
            scores[each, best] = -np.inf
        nearest[~block.any(axis=1)] = -1  # A row without features joins none.
        marks.append(nearest.ravel())
    buckets = members_of(np.concatenate(marks) + 1)[1:]
    return [numbers[places // LANDMARKS_PER_ROW] for places in buckets]


def _pairs(rows: _Stacked, members: Ints, least: float) -> Iterator[Ints]:
    """Compare each new member with those before it, and yield the copies in two rows."""
    first_new = np.searchsorted(members, len(rows.earlier))
    for start in range(first_new, len(members), TILE // 4):
        some = members[start : start + TILE // 4]
        points, before = rows.take(some), members[: start + len(some)]
        for block in row_blocks(len(before), TILE):
            near = points @ rows.take(others := before[block]).T >= least
            ours, theirs = np.divmod(np.flatnonzero(near), len(others))
            yield np.array([some[ours], others[theirs]])


def _joined(firsts: Ints, pairs: Iterable[Ints]) -> Ints:
    """Link rows to the first of their group. A fixed camera can make billions of pairs."""
    waiting, count = list[Ints](), 0
    for found in pairs:
        ends = firsts[found]
        waiting.append(ends[:, ends[0] != ends[1]])
        if (count := count + waiting[-1].shape[1]) > MOST_PAIRS:
            firsts, waiting, count = _linked(firsts, np.hstack(waiting)), [], 0
    return _linked(firsts, np.hstack(waiting)) if count else firsts


def _linked(firsts: Ints, ends: Ints) -> Ints:
    nodes, codes = np.unique(ends.ravel(), return_inverse=True)
    edges = np.ones(ends.shape[1], bool), tuple(codes.reshape(2, -1))
    graph = sparse.coo_array(edges, (len(nodes),) * 2)
    groups = connected_components(graph, directed=False)[1]
    now = np.arange(len(firsts))
    now[nodes] = nodes[np.unique(groups, return_index=True)[1][groups]]
    return now[firsts]
