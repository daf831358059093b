"""Estimate how many classes the target holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from crowlib.clustering.graph import sample_rows
from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints, group_sums, nearest, unit_rows
from crowlib.methods.crow.matching import count_cooccurrence
from crowlib.methods.crow_plus.count import (
    count_distinct,
    rough_count,
    score_structure,
    weigh_by_labels,
)
from crowlib.methods.crow_plus.dominance import (
    condense_dominant_class,
    holds_one_class,
    measure_scale,
)
from crowlib.methods.crow_plus.hierarchy import build_hierarchy
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.sample import sample_source, sample_target

PAPER_GRID = 6
PAPER_ROUNDS = 3
PAPER_RESTARTS = 3
# The first guess is at least a class for so many rows, or this many if that is fewer.
GUESS_ROWS, LEAST_GUESS = 100, 12
SMALL_GUESS = 8  # And never under this.
GUESS_PER_KNOWN, GUESS_PER_RESEMBLED = 1.5, 2.5
PASSES = 4
FEW_ROWS = 5  # Up to here neighbours mean nothing, and each row starts as a class.
# The tree is regrown while the estimate differs from the guess by more than this factor.
CLOSE_ENOUGH = 1.2


@dataclass(frozen=True)
class CountEstimate:
    """The chosen count, and the score of each count tried; higher is better.

    The count is below the best candidate if that had clusters which were mere parts of
    other classes.
    """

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
        Ours, or appendix B.5 of Wen & Brbic 2024.
    """
    if rule == "estimate":
        return count_by_tree(source, labels, target, Recipe(), seed)
    found = _paper_scores(source, labels, target, seed)
    candidates = np.array(sorted(found))
    scores = np.array([found[count] for count in candidates])
    return CountEstimate(int(candidates[scores.argmax()]), candidates, scores)


def count_by_tree(
    source: Floats, labels: Ints, target: Floats, recipe: Recipe, seed: int
) -> CountEstimate:
    """Score every cut of crow-plus's tree, which is regrown for a rough count.

    The labels have no say in that rough count. A finer tree makes the known classes look
    smaller, so they would ask for a finer one again.
    """
    rng = np.random.default_rng(seed)
    rows, sample = sample_target(target, 1, rng), sample_source(labels, rng)
    scale = measure_scale(source[sample], labels[sample])
    if holds_one_class(rows, scale):
        return CountEstimate(1, np.array([1]), np.array([1.0]))
    n_rows = len(condense_dominant_class(rows, scale))
    guess = min(_first_guess(scale.means, rows), n_rows)
    for _ in range(PASSES):
        space, fragments, tree = build_hierarchy(
            source, labels, target, guess, recipe, seed
        )
        scores = score_structure(fragments, tree, recipe)
        rough = max(rough_count(space, fragments, tree, scores, recipe), 2)
        if n_rows <= FEW_ROWS or 1 / CLOSE_ENOUGH <= rough / guess <= CLOSE_ENOUGH:
            break
        guess = rough
    scores = weigh_by_labels(space, fragments, tree, scores, recipe)
    best = n_rows if n_rows <= FEW_ROWS else max(tree.counts[scores.argmax()], 2)
    candidates, cuts = np.unique(tree.counts, return_inverse=True)
    best_scores = np.zeros(len(candidates))
    np.maximum.at(best_scores, cuts, scores)
    count = count_distinct(space, fragments, tree, best)
    return CountEstimate(int(count), candidates, best_scores)


def _first_guess(means: Floats, rows: Floats) -> int:
    """Guess from the known classes, or from the few that the target's rows resemble.

    A guess that is far too high leaves each row so few neighbours that it comes true.
    """
    centre = means.mean(axis=0)
    votes = np.bincount(nearest(rows - centre, unit_rows(means - centre)))
    resembled = np.exp(entr(votes / len(rows)).sum())
    guess = min(GUESS_PER_KNOWN * len(means), GUESS_PER_RESEMBLED * resembled)
    return int(max(guess, np.clip(len(rows) / GUESS_ROWS, SMALL_GUESS, LEAST_GUESS)))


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
