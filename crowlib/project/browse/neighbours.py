"""Which of a project's images look alike."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import (
    Floats,
    Ints,
    best_cosines,
    group_sums,
    row_blocks,
    top_k,
    unit_rows,
)

USUAL_RANK, USUAL_SAMPLE = 5, 128
ROWS_PER_PASS = 16


@dataclass(frozen=True)
class Neighbours:
    """The images as points. No decision moves them.

    Attributes
    ----------
    points : array of shape (n, d), unit rows
    by_typicality : all rows, from the nearest to the mean of its first cluster outwards
    usual : the usual cosine between an image and its `USUAL_RANK`-th neighbour
    """

    points: Floats
    by_typicality: Ints
    usual: float

    @classmethod
    def of(cls, points: Floats, clusters: Ints) -> "Neighbours":
        means = unit_rows(group_sums(points, clusters, clusters.max() + 1))
        blocks = row_blocks(len(points))
        cosines = [np.einsum("ij,ij->i", points[b], means[clusters[b]]) for b in blocks]
        order = np.argsort(-np.concatenate(cosines), kind="stable")
        probes = points[:: len(points) // USUAL_SAMPLE + 1]
        others = (points[block] for block in row_blocks(len(points)))
        best = best_cosines(probes, others, min(USUAL_RANK + 1, len(points)))
        return cls(points, order, float(np.median(best.min(axis=1))))

    def nearest(self, rows: Ints, n: int) -> tuple[Ints, Floats]:
        """Return the ``n`` other rows most like these, best first, and their cosines."""
        cosines = self.points @ unit_rows([self.points[rows].sum(axis=0)])[0]
        return _best(cosines, rows, n)

    def around(self, rows: Ints, n: int) -> Iterator[tuple[Ints, Floats]]:
        """Do the same for each row by itself, with one pass over the points for several."""
        for block in row_blocks(len(rows), ROWS_PER_PASS):
            cosines = self.points @ self.points[rows[block]].T
            for row, column in zip(rows[block], cosines.T, strict=True):
                yield _best(column.copy(), row[None], n)


def _best(cosines: Floats, rows: Ints, n: int) -> tuple[Ints, Floats]:
    cosines[rows] = -np.inf
    best = top_k(cosines, min(n, len(cosines) - len(rows)))
    return best, cosines[best]
