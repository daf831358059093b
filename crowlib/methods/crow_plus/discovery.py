"""Find the classes of a target: from a source, from a project's labels, or from nothing."""

from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

import numpy as np

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints
from crowlib.methods.base import CountEstimate
from crowlib.methods.crow_plus.forest import find_fragments, grow_forest
from crowlib.methods.crow_plus.labels import build_classifier, self_train
from crowlib.methods.crow_plus.presence import lone_class
from crowlib.methods.crow_plus.recipe import RECIPE, Recipe
from crowlib.methods.crow_plus.sample import sample_size, sample_source, sample_target
from crowlib.methods.crow_plus.space import Space, fit_space
from crowlib.methods.crow_plus.suspects import likelier_labels
from crowlib.methods.crow_plus.tree import Tree
from crowlib.methods.crow_plus.votes import agreement, vote


@dataclass(frozen=True)
class Discovery:
    """The classes that were found.

    Attributes
    ----------
    classifier : labels the target, and later images. Novel classes go from large to small.
    labels, confidence : arrays of shape (n_target,), as the classifier gives them
    estimate : the number of classes, and the scores that it was chosen by
    likelier : each source row's label or, where that looks wrong, the likeliest class
    mixing : for each class, the share of the target that finer cuts part from it
    """

    classifier: Classifier
    labels: Ints
    confidence: Floats
    estimate: CountEstimate
    likelier: Ints
    mixing: Floats
    space: Space


class _Sorting(NamedTuple):
    """Each row's code, its probabilities, and how often finer cuts keep it there."""

    codes: Ints
    shares: Floats
    whole: Floats
    estimate: CountEstimate


def discover(
    source: Floats,
    labels: Ints,
    target: Floats,
    *,
    n_classes: int | None = None,
    known_only: bool = False,
    seed: int = 0,
    recipe: Recipe = RECIPE,
) -> Discovery:
    """Label the target with the source's classes, and find its other classes.

    Parameters
    ----------
    source, target : arrays of shape (n_source, d) and (n_target, d), unit rows
        The source may be empty.
    labels : array of shape (n_source,), using every code from 0 to ``n_seen - 1``
    n_classes : how many classes the target holds, known and new; None to estimate it
    known_only : give every row one of the source's classes
    """
    n_seen = int(labels.max(initial=-1)) + 1
    size = sample_size(max(2 * n_seen, (n_classes or 0) // 2), recipe)
    space, likelier = prepare(source, labels, target, size, recipe, seed)
    if known_only:
        nothing = np.zeros((len(space.target), n_seen), np.float32)
        sorting = _without_trees(
            self_train(space, nothing, np.ones(n_seen, bool), recipe)
        )
    elif not space.several and n_classes in (None, 1):
        sorting = _without_trees(lone_class(space, recipe))
    else:
        trees = grow_forest(space, n_classes, n_seen, recipe, seed)
        needed = sample_size(_estimate(trees).n_classes, recipe)
        if min(needed, len(target)) > recipe.resample_from * size:
            space, _ = prepare(source, labels, target, needed, recipe, seed)
            trees = grow_forest(space, n_classes, n_seen, recipe, seed)
        sorting = _by_vote(space, trees, n_classes, recipe, seed)
    codes, shares, whole, estimate = sorting
    firmness = recipe.odds_for_share * shares[np.arange(len(codes)), codes]
    firmness += recipe.odds_for_wholeness * whole
    fragments = find_fragments(space, recipe, np.random.default_rng(seed))
    classifier = build_classifier(space, fragments, codes, firmness, recipe).ranked(
        target
    )
    # Ranking renumbers the classes, so the sample is labelled again.
    sampled = classifier.owners[(space.target @ classifier.prototypes.T).argmax(axis=1)]
    mixing = np.bincount(sampled, 1 - whole, classifier.n_codes) / len(whole)
    return Discovery(
        classifier, *classifier.label(target), estimate, likelier, mixing, space
    )


def prepare(
    source: Floats, labels: Ints, target: Floats, size: int, recipe: Recipe, seed: int
) -> tuple[Space, Ints]:
    """Check each label, and fit the space to the sound examples and ``size`` rows."""
    rng = np.random.default_rng(seed)
    likelier = likelier_labels(source, labels, recipe, rng)
    sound = np.flatnonzero(likelier == labels)
    rows = sound[sample_source(labels[sound], rng, recipe)]
    sample = sample_target(target, size, rng)
    return fit_space(source[rows], labels[rows], sample, recipe), likelier


def _estimate(trees: list[Tree]) -> CountEstimate:
    """Take the median of the trees' counts, with the scores of a tree that chose it."""
    count = median_low(tree.best_count for tree in trees)
    tree = next(tree for tree in trees if tree.best_count == count)
    candidates, cuts = np.unique(tree.counts[tree.depths], return_inverse=True)
    scores = np.full(len(candidates), -np.inf)
    np.maximum.at(scores, cuts, tree.scores)
    near = (candidates <= 3 * count) & (3 * candidates >= count)
    return CountEstimate(count, candidates[near], scores[near])


def _by_vote(
    space: Space, trees: list[Tree], n_classes: int | None, recipe: Recipe, seed: int
) -> _Sorting:
    """Cut every tree into the same number of classes, and let them vote."""
    estimate, n_seen = _estimate(trees), len(space.classes)
    count = n_classes or estimate.n_classes
    if any(tree.counts[-1] > count for tree in trees):  # Anchors never join.
        trees = grow_forest(space, n_classes, count, recipe, seed)
    central, votes = vote([tree.cut(count) for tree in trees], n_seen)
    shares = self_train(
        space, votes, np.isin(np.arange(votes.shape[1]), central), recipe
    )
    codes = shares.argmax(axis=1)
    while (lost := ~np.isin(central, codes)).any():  # The count is to be honoured.
        codes[lost] = central[lost]
    finer = [tree.cut(int(recipe.finer * count) + 1) for tree in trees]
    return _Sorting(codes, shares, agreement(codes, finer, n_seen), estimate)


def _without_trees(shares: Floats) -> _Sorting:
    codes = shares.argmax(axis=1)
    count = len(np.unique(codes))
    estimate = CountEstimate(count, np.array([count]), np.zeros(1))
    return _Sorting(codes, shares, np.ones(len(codes)), estimate)
