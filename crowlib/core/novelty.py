"""Score how likely an image is to belong to none of the known classes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crowlib.core.arrays import Floats, row_blocks, unit_rows

MARGIN_WEIGHT = 0.5
NOVEL = 0.5  # An image whose novelty is above this is likelier new than known.


@dataclass(frozen=True)
class NoveltyScorer:
    """A falling logistic function of the evidence for a known class.

    Attributes
    ----------
    centre, projection : arrays of shape (d,) and (d, d)
        Subtracted from a row and applied to it before it is normalised again.
    source_means : array of shape (n_seen, d), unit rows
    target_means : array of shape (n_codes, d), unit rows
        Those of the known classes, then those of the novel ones.
    midpoint, slope : the evidence at which novelty is a half, and how fast it changes
    """

    centre: Floats
    projection: Floats
    source_means: Floats
    target_means: Floats
    midpoint: float
    slope: float

    def novelty(self, features: Floats) -> Floats:
        """Score unit rows from 0 to 1."""
        n_seen, found = len(self.source_means), []
        for block in row_blocks(len(features)):
            rows = unit_rows((features[block] - self.centre) @ self.projection)
            known, novel = np.hsplit(rows @ self.target_means.T, [n_seen])
            found.append(evidence(rows @ self.source_means.T, known, novel))
        return expit(self.slope * (self.midpoint - np.concatenate(found).astype(float)))


def evidence(source: Floats, known: Floats, novel: Floats) -> Floats:
    """Weigh up whether each row shows a known class, from its cosines to class means.

    The best cosine to the source's classes counts in full. The margin of the target's
    known classes over its novel ones adds what only the target's own images can show.
    """
    best = [cosines.max(axis=1, initial=0) for cosines in (source, known, novel)]
    return best[0] + MARGIN_WEIGHT * (best[1] - best[2])
