"""Estimate how many classes the target holds."""

from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.clustering.graph import sample_rows
from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.base import CountEstimate
from crowlib.methods.crow.matching import count_cooccurrence
from crowlib.methods.crow_plus.discovery import discover

PAPER_GRID = 6
PAPER_ROUNDS = 3
PAPER_RESTARTS = 3


def estimate_class_count(
    source: Floats,
    labels: Ints,
    target: Floats,
    *,
    rule: Literal["estimate", "paper"],
    seed: int,
) -> CountEstimate:
    """Estimate the number of classes in the target, known and novel together.

    Parameters
    ----------
    source, target : arrays of shape (n_source, d) and (n_target, d), unit rows
    labels : array of shape (n_source,)
        Using every code from 0 to ``n_seen - 1``.
    rule : "estimate" or "paper"
        Ours, or appendix B.5 of Wen & Brbic 2024.
    """
    if rule == "estimate":
        return discover(source, labels, target, seed=seed).estimate
    found = _paper_scores(source, labels, target, seed)
    candidates = np.array(sorted(found))
    scores = np.array([found[count] for count in candidates])
    return CountEstimate(int(candidates[scores.argmax()]), candidates, scores)


def _paper_scores(
    source: Floats, labels: Ints, target: Floats, seed: int
) -> dict[int, float]:
    """Score a geometric grid of counts, then halve the gaps beside the best."""
    n_seen = int(labels.max()) + 1
    low, high = min(n_seen, len(target)), min(max(4 * n_seen, 32), len(target))
    target = target[sample_rows(len(target), high, np.random.default_rng(seed))]
    scores: dict[int, float] = {}
    pending = set(np.geomspace(low, high, PAPER_GRID).round().astype(int).tolist())
    for _ in range(1 + PAPER_ROUNDS):
        for count in pending - scores.keys():
            clusters = kmeans(target, count, seed=seed, restarts=PAPER_RESTARTS)
            scores[count] = _source_accuracy(source, labels, target, clusters)
        tried = sorted(scores)
        best = tried.index(max(tried, key=scores.__getitem__))
        pending = {
            (tried[best] + beside) // 2 for beside in tried[max(best - 1, 0) : best + 2]
        }
    return scores


def _source_accuracy(
    source: Floats, labels: Ints, target: Floats, clusters: Ints
) -> float:
    """Give source rows their nearest target cluster, and assign clusters to classes."""
    means = unit_rows(group_sums(target, clusters, int(clusters.max()) + 1))
    counts = count_cooccurrence(source, labels, int(labels.max()) + 1, means)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels)
