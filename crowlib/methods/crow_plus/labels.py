"""Settle each row's class by self-training, and sum the classes up in prototypes."""

import numpy as np
from scipy.special import expit, softmax

from crowlib.classifier import Classifier
from crowlib.clustering.graph import smooth
from crowlib.core.arrays import (
    Bools,
    Floats,
    Ints,
    group_means,
    group_sums,
    left_out_cosines,
    unit_rows,
)
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space


def self_train(space: Space, shares: Floats, used: Bools, recipe: Recipe) -> Floats:
    """Refine each row's probabilities by soft K-means that is smoothed over the graph.

    Only the ``used`` classes can be given. With no shares yet, the examples decide.
    """
    n, barred = len(shares), np.where(used, 0, np.inf).astype(np.float32)
    source_sums = _source_sums(space, shares.shape[1], recipe)
    given = np.eye(shares.shape[1], dtype=np.float32)[space.labels]
    for _ in range(recipe.rounds):
        cosines = left_out_cosines(space.target, shares, source_sums)
        own = softmax(cosines / recipe.temperature - barred, axis=1)
        shares = smooth(space.graph, np.vstack([own, given]), recipe.label_smoothing)[
            :n
        ]
    return shares * used


def class_means(space: Space, rows: Floats, codes: Ints, recipe: Recipe) -> Floats:
    """Average each class's rows in the space, together with its source mean."""
    n_codes = max(int(codes.max()) + 1, len(space.classes))
    return unit_rows(
        group_sums(rows, codes, n_codes) + _source_sums(space, n_codes, recipe)
    )


def build_classifier(
    space: Space, fragments: Ints, codes: Ints, firmness: Floats, recipe: Recipe
) -> Classifier:
    """Give a class a prototype for each of its fragments, drawn towards its mean.

    A known class that the target lacks keeps its source mean, for later images.
    ``firmness`` is each row's part of the log odds that its label is right.
    """
    n_seen, means = len(space.classes), class_means(space, space.target, codes, recipe)
    pairs, parts = np.unique(fragments * len(means) + codes, return_inverse=True)
    absent = np.setdiff1d(np.arange(n_seen), codes)
    owners = np.concatenate([pairs % len(means), absent])
    sums = group_sums(space.target, parts, len(owners))
    odds = np.pad(group_means(firmness[:, None], parts)[:, 0], (0, len(absent)))
    known = owners < n_seen
    matches = (unit_rows(sums[known]) * space.classes[owners[known]]).sum(axis=1)
    odds[known] += recipe.odds_for_match * matches
    apart = separation(space, codes, recipe)
    reliability = expit(odds + recipe.odds_for_separation * apart - recipe.odds_against)
    # Where known classes are hardly told apart, any class can hide a look-alike.
    reliability = np.minimum(reliability, 0.8 * apart / recipe.least_separation)
    return Classifier(
        unit_rows(sums + recipe.class_mean_rows * means[owners]),
        owners,
        n_seen,
        recipe.logit_scale,
        space.centre,
        space.projection,
        reliability.clip(recipe.least_reliability).astype(np.float32),
    )


def separation(space: Space, codes: Ints, recipe: Recipe) -> float:
    """Measure how much closer a known class's rows are to its examples than to others'."""
    used = np.unique(codes[codes < len(space.classes)])
    if not len(used):
        return recipe.least_separation
    sums = group_sums(space.target, codes, int(codes.max()) + 1)[used]
    cosines = unit_rows(sums) @ space.classes.T
    own = used[:, None] == np.arange(len(space.classes))
    return float(np.mean(cosines[own] - cosines.max(axis=1, where=~own, initial=0)))


def _source_sums(space: Space, n_codes: int, recipe: Recipe) -> Floats:
    weight = recipe.source_weight * (len(space.target) / n_codes + recipe.least_class)
    return np.pad(weight * space.classes, ((0, n_codes - len(space.classes)), (0, 0)))
