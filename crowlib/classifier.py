"""The model that CROW and crow-plus learn: prototypes on the unit sphere."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from crowlib.core.arrays import Floats, Ints, row_blocks, unit_rows


@dataclass(frozen=True)
class Classifier:
    """Give a row the class of its most similar prototype.

    Attributes
    ----------
    prototypes : array of shape (p, k)
        Unit rows, except in the model that a project learns from answers.
    owners : array of shape (p,)
        The class of each prototype. Codes below ``n_seen`` are the seen classes and
        the rest are novel. A class may own several prototypes, or none.
    n_seen : int
    scale : float
        A class's logit is this times its best cosine.
    centre, projection : arrays of shape (d,) and (d, k), optional
        Subtracted from a row and applied to it before it is normalised again.
    reliability : array of shape (p,), optional
        How far each prototype's class can be believed, above 0 and up to 1. The rest of
        the probability of a row that is most like it is spread over all classes.
    """

    prototypes: Floats
    owners: Ints
    n_seen: int
    scale: float
    centre: Floats | None = None
    projection: Floats | None = None
    reliability: Floats | None = None

    @property
    def n_codes(self) -> int:
        return max(self.n_seen, int(self.owners.max()) + 1)

    def embed(self, features: Floats) -> Floats:
        """Move unit rows into the space of the prototypes."""
        if self.centre is not None:
            features = features - self.centre
        if self.projection is not None:
            features = features @ self.projection
        return unit_rows(features)

    def probabilities(self, features: Floats) -> Floats:
        """One column per code, of shape (n, n_codes)."""
        order = np.argsort(self.owners, kind="stable")
        codes, starts = np.unique(self.owners[order], return_index=True)
        result = np.zeros((len(features), self.n_codes), np.float32)
        for block in row_blocks(len(features)):
            cosines = self.embed(features[block]) @ self.prototypes[order].T
            best = np.maximum.reduceat(cosines, starts, axis=1)
            result[block, codes] = softmax(self.scale * best, axis=1)
            if self.reliability is not None:
                kept = self.reliability[order][cosines.argmax(axis=1), None]
                result[block, codes] = kept * result[block, codes] + (1 - kept) / len(
                    codes
                )
        return result

    def label(self, features: Floats) -> tuple[Ints, Floats]:
        """Each row's code and its probability, in memory that is linear in the rows."""
        codes = np.empty(len(features), np.int64)
        confidence = np.empty(len(features), np.float32)
        for block in row_blocks(len(features)):
            probabilities = self.probabilities(features[block])
            codes[block] = probabilities.argmax(axis=1)
            confidence[block] = probabilities.max(axis=1)
        return codes, confidence

    def predict(self, features: Floats) -> Ints:
        return self.label(features)[0]

    def ranked(self, target: Floats) -> "Classifier":
        """Number the novel classes by their size in the target, dropping empty ones."""
        sizes = np.bincount(self.predict(target), minlength=self.n_codes)[self.n_seen :]
        by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        recode = np.full(self.n_codes, -1)
        recode[: self.n_seen] = np.arange(self.n_seen)
        recode[self.n_seen + by_size] = self.n_seen + np.arange(len(by_size))
        owners = recode[self.owners]
        kept = owners >= 0
        reliability = None if self.reliability is None else self.reliability[kept]
        return replace(
            self,
            prototypes=self.prototypes[kept],
            owners=owners[kept],
            reliability=reliability,
        )
