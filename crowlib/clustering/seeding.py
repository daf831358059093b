"""Greedy k-means++ for many restarts at once.

On large inputs scikit-learn spends most of K-means on seeding, since each step reads
every row to score a handful of candidates. Seeding all restarts in step shares that read.
"""

import numpy as np

from crowlib.core.arrays import Floats, Ints


def seed_centres(
    features: Floats, n_clusters: int, restarts: int, rng: np.random.Generator
) -> Ints:
    """Return the rows to start from, of shape (restarts, n_clusters)."""
    n_rows, trials = len(features), 2 + int(np.log(n_clusters))
    squares = np.einsum("ij,ij->i", features, features)

    def distances(rows: Ints) -> Floats:
        """Squared distances from the given rows to all, of shape (*rows.shape, n)."""
        result = (-2 * features[rows.ravel()]) @ features.T
        result += squares
        result += squares[rows.reshape(-1, 1)]
        return result.clip(0, out=result).reshape(*rows.shape, n_rows)

    chosen = [rng.integers(n_rows, size=restarts)]
    closest, each = distances(chosen[0]), np.arange(restarts)
    for _ in range(1, n_clusters):
        totals = closest.cumsum(axis=1, dtype=np.float64)
        candidates = np.array(
            [np.searchsorted(total, rng.random(trials) * total[-1]) for total in totals]
        )
        outcomes = np.minimum(distances(candidates), closest[:, None])
        best = outcomes.sum(axis=2).argmin(axis=1)
        chosen.append(candidates[each, best])
        closest = outcomes[each, best]
    return np.stack(chosen, axis=1)
