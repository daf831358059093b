"""Check the discovery without target labels: would it find the known classes?"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.core.arrays import Floats
from crowlib.methods.crow_plus.fragments import Fragments
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space
from crowlib.methods.crow_plus.tree import Tree, grow_tree


def rediscover(
    space: Space, fragments: Fragments, tree: Tree, recipe: Recipe
) -> Floats:
    """Hide the known classes, half at a time, and see whether they come back as new.

    Returns the share of each class's rows that do so in one cluster of their own, and
    NaN for a class that has no rows.
    """
    codes = tree.cut(fragments.n_classes)
    shares = np.full(tree.n_seen, np.nan)
    for hidden in (tree.anchored[::2], tree.anchored[1::2]):
        blind = grow_tree(space, fragments, np.setdiff1d(tree.anchored, hidden), recipe)
        again = blind.cut(fragments.n_classes)
        counts = np.zeros((max(codes.max(), again.max()) + 1,) * 2, np.int32)
        np.add.at(counts, (codes, again), fragments.sizes)
        hidden = np.intersect1d(hidden, codes)
        novel = counts[hidden, tree.n_seen :]
        classes, clusters = linear_sum_assignment(novel, maximize=True)
        shares[hidden] = 0
        shares[hidden[classes]] = novel[classes, clusters]
        shares[hidden] /= counts[hidden].sum(axis=1)
    return shares
