"""Estimate how many classes the target holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.clustering.graph import sample_rows
from crowlib.clustering.kmeans import kmeans
from crowlib.matching import count_cooccurrence
from crowlib.plus.recipe import Recipe
from crowlib.plus.space import fit_space
from crowlib.plus.tree import grow_tree, smooth

PAPER_GRID = 6
PAPER_ROUNDS = 3
PAPER_RESTARTS = 3


@dataclass(frozen=True)
class CountEstimate:
    """The chosen count, and the score of each count tried; higher is better."""

    n_classes: int
    candidates: Ints
    scores: Floats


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
        Ours, or appendix B.5 of Wen & Brbic 2024. The smallest count wins a tie.
    """
    score_counts = {"estimate": _tree_scores, "paper": _paper_scores}[rule]
    found = score_counts(source, labels, target, seed)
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


def _tree_scores(
    source: Floats, labels: Ints, target: Floats, seed: int
) -> dict[int, float]:
    recipe, guess = Recipe(), max(2 * (int(labels.max()) + 1), 16)
    space = fit_space(source, labels, target, guess, recipe, seed)
    smoothed = smooth(space.target, guess, recipe)
    tree = grow_tree(space, smoothed, guess, recipe, seed)
    most = max(min(len(tree.merges) + 1, len(target) // 2), 1)
    counts = np.unique(np.geomspace(1, most, 100).round().astype(int)).tolist()
    return {count: _silhouette(smoothed, tree.cut(count)) for count in counts}


def _silhouette(rows: Floats, clusters: Ints) -> float:
    """The mean silhouette in cosine distance, from cluster sums and not from all pairs."""
    sizes = np.bincount(clusters)
    if len(sizes) == 1:
        return 0.0
    distances = 1 - rows @ (group_sums(rows, clusters, len(sizes)) / sizes[:, None]).T
    own = np.arange(len(rows)), clusters
    inside = distances[own] * (sizes / np.maximum(sizes - 1, 1))[clusters]
    distances[own] = np.inf
    outside = distances.min(axis=1)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-6)
    return float(np.mean(widths * (sizes[clusters] > 1)))
