"""Grow several trees, each from its own random fragments of the target."""

import numpy as np

from crowlib.clustering.graph import one_hot, random_walk
from crowlib.core.arrays import Ints, nearest, unit_rows
from crowlib.methods.crow_plus.groups import Groups
from crowlib.methods.crow_plus.presence import find_presence
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space
from crowlib.methods.crow_plus.tree import Tree, grow_tree


def grow_forest(
    space: Space, n_classes: int | None, most_known: int, recipe: Recipe, seed: int
) -> list[Tree]:
    """Grow trees that can be cut into ``n_classes``, with up to ``most_known`` anchors.

    A trial tree comes first, and its count sets how fine the fragments must be. If many
    of the examples' links end in the few rows that it calls new, those are likely to be
    parts of known classes, and the other trees are told so.
    """
    rng, n, n_seen = np.random.default_rng(seed), len(space.target), len(space.classes)
    coarse = find_fragments(space, recipe, rng, max(2 * n_seen, recipe.least_class))
    presence = find_presence(space, coarse, most_known, recipe)
    least = max(recipe.least_fragments, int(1.5 * (n_classes or 0)))

    def grow(count: int, prior: float) -> Tree:
        fragments = find_fragments(space, recipe, rng, max(least, 3 * count))
        return grow_tree(Groups(space, fragments, presence, prior, recipe), fragments)

    trial = grow(n_seen, 0)
    new = trial.cut(trial.best_count) >= n_seen
    landings = (random_walk(space.graph)[n:, :n] @ new)[presence.classes[space.labels]]
    density = landings.mean() / new.mean() if len(landings) and new.any() else 0
    prior = recipe.prior_weight * max(density - new.mean(), 0)
    count = max(n_seen, trial.best_count)
    return [grow(count, prior) for _ in range(recipe.trees)]


def find_fragments(
    space: Space, recipe: Recipe, rng: np.random.Generator, least: int = 1
) -> Ints:
    """Cut the target into groups so small that each holds one class, by K-means."""
    rows = space.smoothed
    count = max(len(rows) // recipe.fragment_rows, least)
    if count >= len(rows):
        return np.arange(len(rows))
    # Half of the centres favour rows far from the other half, such as a rare class's.
    centres = rows[rng.permutation(len(rows))[: count - count // 2]]
    distances = 1 - (rows * centres[nearest(rows, centres)]).sum(axis=1)
    drawn = np.argsort(-distances / rng.exponential(size=len(rows)))[: count // 2]
    centres = np.vstack([centres, rows[drawn]])
    for _ in range(recipe.rounds):
        fragments = np.unique(nearest(rows, centres), return_inverse=True)[1]
        centres = unit_rows(one_hot(fragments).T @ rows)
    return fragments
