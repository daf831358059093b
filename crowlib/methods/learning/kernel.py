"""How much the answer for one image says about another."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from crowlib.clustering.graph import links, neighbours
from crowlib.core.arrays import Floats, Ints, unit_rows

NEIGHBOURS = 6
ONE_SIDED_WEIGHT = 0.1
# Of likeness itself, of likeness between neighbourhoods, and of sharing a first guess.
BROAD, LOCAL, SAME_GUESS = 0.5, 0.2, 0.1
LOCAL_SHARPNESS = 4
VARIANCE = BROAD + LOCAL + SAME_GUESS
NOISE = 0.05  # The variance of an answer, or of an example's label.


@dataclass(frozen=True)
class Kernel:
    """The covariance between the images of a patch.

    Attributes
    ----------
    rows, smoothed : arrays of shape (n, d), unit rows
        The images, and the same after averaging twice with their neighbours.
    """

    rows: Floats
    smoothed: Floats

    @classmethod
    def of(cls, rows: Floats) -> "Kernel":
        graph = links(neighbours(rows, NEIGHBOURS))
        graph = graph.multiply(graph.T) + ONE_SIDED_WEIGHT * (graph + graph.T)
        graph = graph + sparse.eye_array(len(rows), dtype=np.float32)
        return cls(rows, unit_rows(graph @ unit_rows(graph @ rows)))

    def covariances(self, chosen: Ints, guesses: Ints) -> Floats:
        """Relate the chosen rows to all, giving shape (len(chosen), n)."""
        result = BROAD * _broad(self.rows[chosen], self.rows)
        cosines = self.smoothed[chosen] @ self.smoothed.T
        result += LOCAL * np.exp(LOCAL_SHARPNESS * (cosines - 1))
        result += np.float32(SAME_GUESS) * (guesses[chosen, None] == guesses)
        return result


def source_scores(rows: Floats, examples: Floats, labels: Ints) -> tuple[Ints, Floats]:
    """Regress the source's classes; return them, and each row's score for each."""
    classes, codes = np.unique(labels, return_inverse=True)
    if not len(classes):
        return classes, np.zeros((len(rows), 0), np.float32)
    gram = _broad(examples, examples)
    gram[np.diag_indices_from(gram)] += NOISE
    wanted = np.eye(len(classes), dtype=np.float32)[codes]
    weights = linalg.cho_solve(linalg.cho_factor(gram), wanted)
    return classes, _broad(rows, examples) @ weights


def _broad(some: Floats, others: Floats) -> Floats:
    """Nearly the cosine: 1 for the same image, and 0 for unrelated ones."""
    return (np.exp(some @ others.T) - 1) / np.float32(np.e - 1)
