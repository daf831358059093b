"""Decide which known classes the target holds, and in which clusters."""

import numpy as np

from crowlib.core.arrays import Bools, Floats
from crowlib.methods.crow_plus.recipe import Recipe

# Without a floor, the best of several absent classes would set the standard.
LEAST_USUAL_MATCH = 0.4


def usual_match(cosines: Floats) -> float:
    """How similar a known class and its own cluster are, across these two domains.

    This is the upper quartile of the classes' best cosines, which holds when half of
    the classes are absent. ``cosines`` has shape (n_clusters, n_seen). If there are
    fewer clusters than classes, only that many classes can be present.
    """
    best = np.sort(cosines.max(axis=0))[-len(cosines) :]
    return max(float(np.quantile(best, 0.75)), LEAST_USUAL_MATCH)


def claim_clusters(cosines: Floats, recipe: Recipe) -> Bools:
    """Match classes to clusters; both arrays have shape (n_clusters, n_seen).

    A class claims its most similar cluster unless that is too unlike it, and any other
    cluster that is clearly like it and more so than like another class.
    """
    likeness = cosines / usual_match(cosines)
    best_of_class = likeness == likeness.max(axis=0)
    best_of_cluster = likeness == likeness.max(axis=1, keepdims=True)
    claimed = best_of_class & (likeness > recipe.presence)
    return claimed | (best_of_cluster & (likeness > recipe.adoption))
