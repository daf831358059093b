"""Undo the preference of Ward's rule for equal sizes, where the target lacks them."""

from itertools import islice

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow_plus.tree import Tree

MARGIN = 0.1


def choose_clusters(rows: Floats, tree: Tree, n_clusters: int, uneven: float) -> Ints:
    """Each row's cluster, without gaps.

    Ward's rule splits large classes and lumps small ones together. So if the sizes
    still deviate by more than ``uneven`` times their mean, each of the tree's next
    splits is offered in exchange for joining the two most similar clusters. It is taken
    if the part split off is clearly less like any cluster than those are like each other.
    """
    homes, weights = tree.cut(n_clusters), np.bincount(tree.fragments)
    sizes = np.bincount(homes, weights)
    if sizes.std() <= uneven * sizes.mean():
        return homes[tree.fragments]
    sums = group_sums(rows, tree.fragments, len(weights))
    for sides in islice(tree.splits(n_clusters), n_clusters // 2 + 1):
        part = min(sides, key=lambda side: weights[side].sum())
        if weights[part].sum() == 1:  # An outlier, for all that can be known.
            continue
        offer = np.where(part, n_clusters, homes)
        means = unit_rows(group_sums(sums, offer, n_clusters + 1))
        cosines = means @ means.T
        np.fill_diagonal(cosines, -np.inf)
        kept, absorbed = divmod(int(cosines.argmax()), len(means))
        offer[offer == absorbed] = kept
        used, offer = np.unique(offer, return_inverse=True)
        if len(used) == n_clusters and cosines.max() > cosines[-1].max() + MARGIN:
            homes = offer
    return homes[tree.fragments]
