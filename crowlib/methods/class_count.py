"""Estimate how many classes the target holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.clustering.graph import sample_rows
from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow.matching import count_cooccurrence
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import fit_space
from crowlib.methods.crow_plus.tree import grow_tree

PAPER_GRID = 6
PAPER_ROUNDS = 3
PAPER_RESTARTS = 3
FIRST_GUESS = 16
PASSES = 3
FEW_ROWS = 5
# A further cluster must raise log cohesion by (SLOPE + EARLY_SLOPE / k) / k.
SLOPE = 0.14
EARLY_SLOPE = 0.3
SOLE_CLASS_ROWS = 2048
SOLE_CLASS_SHARE = 0.9
SOLE_CLASS_LEAD = 0.2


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
    """Score every cut of crow-plus's tree, which is regrown for the best count so far."""
    if _holds_one_known_class(source, labels, target, seed):
        return {1: float(np.linalg.norm(target.mean(axis=0)))}
    recipe, n_rows = Recipe(), len(target)
    # Single rows are perfectly cohesive, so classes must average two if they can.
    most = n_rows if n_rows <= FEW_ROWS else n_rows // 2
    guess = min(max(2 * (int(labels.max()) + 1), FIRST_GUESS), max(int(n_rows**0.5), 2))
    for _ in range(PASSES):
        space = fit_space(source, labels, target, guess, recipe, seed)
        tree = grow_tree(space, guess, recipe, seed)
        scores = discount(tree.lengths[:most] / len(space.target))
        if (best := max(int(scores.argmax()) + 1, 2)) == guess:
            break
        guess = best
    return dict(enumerate(scores.tolist(), 1))


def discount(cohesion: Floats) -> Floats:
    """Discount the cohesion of 1, 2, ... clusters by what any further split would add.

    Cohesion is the mean cosine of a row to its cluster's mean. It grows like the square
    root of the count while unrelated classes are parted, and far slower after that.
    Centring makes the first splits count for more.
    """
    counts = np.arange(1, len(cohesion) + 1)
    return cohesion * np.exp(EARLY_SLOPE / counts) / counts**SLOPE


def _holds_one_known_class(
    source: Floats, labels: Ints, target: Floats, seed: int
) -> bool:
    """Whether nearly all target rows prefer one known class to all others, and clearly.

    Centring removes a lone class, after which its variations would pass for classes.
    The lead is measured against that of source rows over the classes not their own.
    """
    if labels.max() == 0:
        return False
    rng = np.random.default_rng(seed)
    means = unit_rows(group_sums(source, labels, int(labels.max()) + 1))
    rows = rng.permutation(len(source))[:SOLE_CLASS_ROWS]
    usual = _leads(source[rows] @ means.T, labels[rows]).mean()
    cosines = target[rng.permutation(len(target))[:SOLE_CLASS_ROWS]] @ means.T
    leads = _leads(cosines, np.full(len(cosines), cosines.mean(axis=0).argmax()))
    return bool(np.mean(leads > SOLE_CLASS_LEAD * max(usual, 0)) >= SOLE_CLASS_SHARE)


def _leads(cosines: Floats, classes: Ints) -> Floats:
    """By how much each row's cosine to the given class exceeds that to any other."""
    own = classes[:, None] == np.arange(cosines.shape[1])
    return cosines[own] - np.where(own, -np.inf, cosines).max(axis=1)
