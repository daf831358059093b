"""Let several clusterings of the same rows vote on each row's class."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.clustering.graph import one_hot
from crowlib.core.arrays import Floats, Ints


def match_codes(codes: Ints, reference: Ints, n_seen: int) -> Ints:
    """Rename novel clusters one to one as the reference's; -1 for those left over."""
    overlap = (one_hot(codes).T @ one_hot(reference)).toarray()[n_seen:, n_seen:]
    ours, theirs = linear_sum_assignment(overlap, maximize=True)
    names = np.concatenate([np.arange(n_seen), np.full(len(overlap), -1)])
    names[n_seen + ours] = np.where(overlap[ours, theirs], n_seen + theirs, -1)
    return names[codes]


def agreement(reference: Ints, clusterings: Sequence[Ints], n_seen: int) -> Floats:
    """Return the share of the clusterings that give each row the reference's class."""
    same = [match_codes(codes, reference, n_seen) == reference for codes in clusterings]
    return np.mean(same, axis=0)


def vote(clusterings: Sequence[Ints], n_seen: int) -> tuple[Ints, Floats]:
    """Return the most central clustering, and each row's votes for each of its classes."""
    central = max(clusterings, key=lambda c: agreement(c, clusterings, n_seen).mean())
    # The last column takes the votes for clusters that match none.
    votes = np.zeros((len(central), max(central.max() + 1, n_seen) + 1), np.float32)
    for codes in clusterings:
        votes[np.arange(len(codes)), match_codes(codes, central, n_seen)] += 1
    return central, votes[:, :-1] / len(clusterings)
