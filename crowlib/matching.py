"""Match seen classes to target prototypes (Wen & Brbic 2024, section 3.4)."""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from crowlib.arrays import Bools, Floats, Ints, nearest, softmax


@dataclass(frozen=True)
class Matches:
    """The paper's Gamma, D and M, each of shape (n_prototypes, n_seen)."""

    cooccurrence: Ints
    distribution: Floats
    matches: Bools

    @property
    def novel(self) -> Bools:
        """Which prototypes no seen class claims."""
        return np.logical_not(self.matches.any(axis=1))


def count_cooccurrence(
    source: Floats, labels: Ints, n_seen: int, prototypes: Floats, device: str = "cpu"
) -> Ints:
    """Gamma: how many source images of each class lie nearest each prototype.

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


def match_prototypes(counts: Ints, *, threshold: float) -> Matches:
    """Apply equations 1 and 2 to Gamma; ``threshold`` is the paper's tau."""
    distribution = softmax(counts.astype(np.float64), axis=0)
    return Matches(counts, distribution, distribution >= threshold)
