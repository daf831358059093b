"""Step 2: match seen classes to target prototypes (Wen & Brbic 2024, section 3.4)."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from crowlib.classifier import Classifier
from crowlib.core.arrays import Bools, Floats, Ints, nearest


@dataclass(frozen=True)
class Matches:
    """The paper's Gamma, D and M, each of shape (n_prototypes, n_seen)."""

    cooccurrence: Ints
    distribution: Floats
    matches: Bools

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(arrays["cooccurrence"], arrays["distribution"], arrays["matches"])

    def arrays(self) -> dict[str, Any]:
        """Give the three matrices the names that they are stored under."""
        return {
            "cooccurrence": self.cooccurrence,
            "distribution": self.distribution,
            "matches": self.matches,
        }

    @property
    def novel(self) -> Bools:
        """Mark the prototypes that match no seen class."""
        return np.logical_not(self.matches.any(axis=1))


def count_cooccurrence(
    source: Floats, labels: Ints, n_seen: int, prototypes: Floats, device: str = "cpu"
) -> Ints:
    """Count each class's source images by their nearest prototype (the paper's Gamma).

    With ``device="cuda"`` the search runs on CuPy, where that is installed.
    """
    if device == "cuda" and find_spec("cupy"):
        import cupy

        closest = nearest(cupy.asarray(source), cupy.asarray(prototypes))
        closest = cupy.asnumpy(closest)
    else:
        closest = nearest(source, prototypes)
    counts = np.bincount(closest * n_seen + labels, minlength=len(prototypes) * n_seen)
    return counts.reshape(len(prototypes), n_seen)


def match_prototypes(
    counts: Ints, *, threshold: float, temperature: float = 1.0
) -> Matches:
    """Apply equations 1 and 2 to Gamma; ``threshold`` is the paper's tau."""
    distribution = softmax(counts.astype(np.float64) / temperature, axis=0)
    return Matches(counts, distribution, distribution >= threshold)


def join_prototypes(
    seen: Floats, target: Floats, matches: Matches, scale: float
) -> Classifier:
    """Build the paper's W: the seen prototypes, then the unmatched target ones."""
    prototypes = np.concatenate([seen, target[matches.novel]])
    return Classifier(prototypes, np.arange(len(prototypes)), len(seen), scale)
