"""Ward's hierarchical clustering, in memory that is linear in the rows."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowlib.core.arrays import Floats, Ints, row_blocks

BLOCK = 256


def ward_merges(rows: Floats) -> Ints:
    """List Ward's merges from the cheapest on, each as one row from either side.

    Two clusters that are each other's cheapest partner will merge whatever happens
    elsewhere, so each round merges all such pairs. The result has shape (n - 1, 2).
    """
    means, sizes = rows.copy(), np.ones(len(rows), np.float32)
    members = np.arange(len(rows))
    partners, costs = np.zeros(len(rows), int), np.zeros(len(rows))
    stale = np.ones(len(rows), bool)
    merges, heights = [np.empty((0, 2), int)], [np.empty(0)]
    while len(means) > 1:
        partners[stale], costs[stale] = _cheapest(means, sizes, np.flatnonzero(stale))
        own = np.arange(len(means))
        kept = np.flatnonzero((partners[partners] == own) & (own < partners))
        if not len(kept):  # Rounding can break a tie differently from either side.
            kept = own[[costs.argmin()]]
        absorbed = partners[kept]
        merges.append(np.column_stack([members[kept], members[absorbed]]))
        heights.append(costs[kept])
        sizes[kept] += sizes[absorbed]
        shares = sizes[absorbed] / sizes[kept]
        means[kept] += shares[:, None] * (means[absorbed] - means[kept])
        left = ~np.isin(own, absorbed)
        stale = np.isin(partners, [kept, absorbed])[left]
        partners = (np.cumsum(left) - 1)[partners[left]]
        means, sizes = means[left], sizes[left]
        members, costs = members[left], costs[left]
    return np.concatenate(merges)[np.argsort(np.concatenate(heights), kind="stable")]


def components(merges: Ints, n_rows: int) -> Ints:
    """Number the clusters that the merges leave, and return each row's."""
    edges = np.ones(len(merges), bool), tuple(merges.T)
    return connected_components(sparse.coo_array(edges, shape=(n_rows, n_rows)))[1]


def _cheapest(means: Floats, sizes: Floats, asked: Ints) -> tuple[Ints, Floats]:
    """Find each asked cluster's cheapest partner, and the rise in squared error."""
    halves = np.einsum("ij,ij->i", means, means) / 2
    partners, least = [], []
    for block in row_blocks(len(asked), BLOCK):
        rows, places = asked[block], np.arange(len(asked[block]))
        costs = halves[rows, None] + halves - means[rows] @ means.T
        costs /= 1 / sizes[rows, None] + 1 / sizes
        costs[places, rows] = np.inf
        partners.append(costs.argmin(axis=1))
        least.append(2 * costs[places, partners[-1]])
    return np.concatenate(partners), np.concatenate(least)
