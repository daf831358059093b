"""Find the images that are copies of one picture, exact or slightly altered."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowlib.core.arrays import Floats, Ints, row_blocks
from crowlib.core.copies import first_copies

# Cosines depend on the backbone, so a duplicate's distance is measured against the usual
# distance from an image to the neighbour of this rank.
USUAL_RANK, SHARE_OF_USUAL, MAX_DISTANCE = 5, 0.2, 0.05
WHOLE_ROWS = 12_000  # Past this, only rows that share a landmark are compared.
ROWS_PER_LANDMARK, LANDMARKS_PER_ROW = 500, 3


def find_originals(features: Floats) -> Ints:
    """Return for each unit row the first row that it is linked to by near copies."""
    firsts = first_copies(features)
    distinct = np.flatnonzero((firsts == np.arange(len(firsts))) & features.any(axis=1))
    pairs = [np.array([np.arange(len(firsts)), firsts])]
    if len(distinct) > USUAL_RANK:
        rows = features[distinct]
        sample = rows[:: len(rows) // 256 + 1] @ rows.T
        usual = 1 - np.median(np.partition(sample, -USUAL_RANK - 1)[:, -USUAL_RANK - 1])
        least = 1 - min(SHARE_OF_USUAL * usual, MAX_DISTANCE)
        for members in _buckets(rows):
            points = rows[members]
            for block in row_blocks(len(members), 1024):
                some, others = np.nonzero(
                    points[block] @ points[: block.stop].T >= least
                )
                pairs.append(distinct[members[np.array([some + block.start, others])]])
    ends = np.hstack(pairs)
    graph = sparse.coo_array(
        (np.ones(ends.shape[1], bool), tuple(ends)), (len(firsts),) * 2
    )
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]


def _buckets(rows: Floats) -> list[Ints]:
    if len(rows) <= WHOLE_ROWS:
        return [np.arange(len(rows))]
    rng = np.random.default_rng(0)
    landmarks = rows[rng.permutation(len(rows))[: len(rows) // ROWS_PER_LANDMARK]]
    landmarks = landmarks - landmarks.mean(axis=0)
    scores = (rows - rows.mean(axis=0)) @ landmarks.T
    nearest = np.argpartition(scores, -LANDMARKS_PER_ROW)[:, -LANDMARKS_PER_ROW:]
    return [np.nonzero(nearest == mark)[0] for mark in range(len(landmarks))]
