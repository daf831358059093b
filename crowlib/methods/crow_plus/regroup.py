"""Undo the tree's preference for equal sizes, where the target lacks them."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow_plus.fragments import Fragments
from crowlib.methods.crow_plus.tree import Tree, close_gaps

MARGIN = 0.1
# The margin for splits far down the tree, most of which are outliers, and the cosine that
# two clusters need to be joined for such a split.
DEEP_MARGIN, DEEP_COSINE = 0.4, 0.75


def choose_clusters(fragments: Fragments, tree: Tree, uneven: float) -> Ints:
    """Cut the tree, and return each fragment's code.

    The tree splits large classes and lumps small ones together. So if the sizes still
    deviate by more than ``uneven`` times their mean, each of the tree's next splits is
    offered in exchange for joining the two most similar clusters. It is taken if the
    part split off is clearly less like any cluster than those are like each other.
    """
    count, weights = fragments.n_classes, fragments.sizes
    codes = tree.cut(count)
    sizes = np.bincount(codes, weights)[np.unique(codes)]
    if sizes.std() <= uneven * sizes.mean():
        return codes
    for finer in range(count + 1, len(codes) + 1):
        deep = finer > count + count // 2 + 1
        if (
            deep
            and joinable_cosines(fragments.sums, codes, tree.n_seen).max() < DEEP_COSINE
        ):
            break
        depth = tree.depth(finer)
        groups, sides = tree.groups(depth)[: len(codes)], tree.merges[depth]
        parts = (groups == side for side in sides if side < tree.n_fragments)
        part = min(parts, key=lambda part: weights[part].sum())
        if weights[part].sum() == 1:  # An outlier, for all that can be known.
            continue
        offer = np.where(part, max(codes.max() + 1, tree.n_seen), codes)
        cosines = joinable_cosines(fragments.sums, offer, tree.n_seen)
        absorbed, kept = divmod(int(cosines.argmax()), len(cosines))
        offer[offer == absorbed] = kept
        gain = cosines.max() - cosines[-1].max()
        if len(np.unique(offer)) == count and gain > (DEEP_MARGIN if deep else MARGIN):
            codes = close_gaps(offer, tree.n_seen)
    return codes


def joinable_cosines(sums: Floats, codes: Ints, n_seen: int) -> Floats:
    """Return the cosine of each novel cluster to each with a lower code; 0 elsewhere."""
    means = unit_rows(group_sums(sums, codes, int(codes.max()) + 1))
    cosines = np.tril(means @ means.T, -1)
    cosines[:n_seen] = 0
    return cosines
