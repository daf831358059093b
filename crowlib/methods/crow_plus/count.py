"""Choose where to cut the tree, and so how many classes the target holds."""

import numpy as np
from scipy import sparse
from scipy.special import entr

from crowlib.core.arrays import Floats, Ints, group_sums, nearest_other, unit_rows
from crowlib.methods.crow_plus.fragments import Fragments
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.regroup import joinable_cosines
from crowlib.methods.crow_plus.space import Space
from crowlib.methods.crow_plus.tree import Tree, grow_tree, log_costs

NEAR_ANCHORS, CLEARLY_BETTER = 2, 1.12
# The known share of a rough count, which is low, that says half or all are known.
KNOWN_SHARES = (0.75, 0.9)
# Classes of one centred target rarely have a cosine over this, or a few over twice this.
LEAST_JOIN_COSINE = 0.5
# A cut leaves stray parts of known classes, with up to this many rows for each one kept.
STRAY_RATIO = 0.25
# The share of the usual match that marks a cluster as such a part: if all the novel
# rows could be strays, and if none could.
STRAY_MATCH = (0.42, 0.9)


def score_structure(fragments: Fragments, tree: Tree, recipe: Recipe) -> Floats:
    """Score the cut after 0, 1, ... merges by the target alone; higher is better.

    Modularity says whether neighbours stay together. Alone it stops at families, so it
    is multiplied by a low power of the effective number of clusters.
    """
    modularity, entropy = _modularities(fragments, tree, recipe.resolution)
    return modularity.clip(1e-3) * np.exp(recipe.detail * entropy)


def rough_count(
    space: Space, fragments: Fragments, tree: Tree, scores: Floats, recipe: Recipe
) -> int:
    """Return the count with the best of the tree's structure ``scores``.

    Anchors never join, so those of absent classes hold the count up. A tree without
    them decides if it scores clearly better.
    """
    count = tree.counts[scores.argmax()]
    if count <= NEAR_ANCHORS * len(tree.anchored):
        free = grow_tree(space, fragments, tree.anchored[:0], recipe)
        free_scores = score_structure(fragments, free, recipe)
        if free_scores.max() > CLEARLY_BETTER * scores.max():
            count = min(count, free.counts[free_scores.argmax()])
    return int(count)


def score_granularity(
    fragments: Fragments, tree: Tree, rough: int, recipe: Recipe
) -> Floats:
    """Score each cut from 0 to 1 by whether it is as fine as the known classes are.

    The last right merge should cost a set share of what merging neighbouring known
    classes would. The share is small because a class's closest relative is often a novel
    one, and so it rises to 1 as the known classes come to fill the ``rough`` count.
    """
    if len(tree.anchored) < 2:
        return np.ones(len(tree.counts))
    known = len(tree.anchored) / rough
    ratio = np.interp(known, KNOWN_SHARES, (recipe.merge_ratio, 1))
    expected = _known_cost(fragments, tree, recipe) + np.log(ratio)
    paid = np.concatenate([[-np.inf], np.maximum.accumulate(tree.costs), [np.inf]])
    miss = np.maximum(paid[:-1] - expected, expected - paid[1:]).clip(0)
    return np.exp(-recipe.label_weight * miss**2)


def count_distinct(space: Space, fragments: Fragments, tree: Tree, count: int) -> int:
    """Lower a count by the clusters of its cut that are mere parts of other classes.

    The fewer rows are novel, the likelier they are strays of known classes, and the
    less resemblance it takes. If all could be, the lower cut is searched again.
    """
    codes = _join_twins(fragments, tree.cut(count), tree.n_seen)
    known, novel = np.bincount(codes >= tree.n_seen, fragments.sizes, 2)
    explained = min(STRAY_RATIO * known / max(novel, 1), 1)
    needed = float(np.interp(explained**2, (0, 1), STRAY_MATCH[::-1]))
    distinct = len(np.unique(codes)) - _count_strays(space, fragments, codes, needed)
    if explained == 1 and distinct < count:
        return count_distinct(space, fragments, tree, distinct)
    return distinct


def _modularities(
    fragments: Fragments, tree: Tree, resolution: float
) -> tuple[Floats, Floats]:
    """Return each cut's modularity, and the entropy of its clusters' shares of links."""
    graph, n_nodes = fragments.graph.tocoo(), len(tree.weights)
    ends = tuple(fragments.of_rows[end] for end in graph.coords)
    shares = graph.data.astype(float) / graph.data.sum()
    links = sparse.coo_array((shares, ends), shape=(n_nodes, n_nodes)).toarray()
    totals = links.sum(axis=1)
    modularity, entropy = (
        [links.trace() - resolution * totals @ totals],
        [entr(totals).sum()],
    )
    for kept, absorbed in tree.merges:
        a, b = totals[kept], totals[absorbed]
        modularity.append(
            modularity[-1] + 2 * (links[kept, absorbed] - resolution * a * b)
        )
        entropy.append(entropy[-1] + entr(a + b) - entr(a) - entr(b))
        links[kept] += links[absorbed]
        links[:, kept] += links[:, absorbed]
        totals[kept] += b
    return np.array(modularity), np.array(entropy)


def _known_cost(fragments: Fragments, tree: Tree, recipe: Recipe) -> float:
    """Return a typical log cost of merging a known class with the closest other one.

    It lies above the mean, which a few near twins would drag down.
    """
    groups, known = tree.groups(tree.depth(fragments.n_classes)), tree.n_fragments
    means = unit_rows(group_sums(tree.sums, groups, len(groups))[known:])
    weights = np.bincount(groups, tree.weights)[known:].astype(float)
    costs = log_costs(means @ means.T, weights, weights[:, None], recipe.size_power)
    np.fill_diagonal(costs, np.inf)
    closest = costs.min(axis=1)
    return float(closest.mean() + closest.std() / 2)


def _join_twins(fragments: Fragments, codes: Ints, n_seen: int) -> Ints:
    """Join clusters that are more alike than any two known classes are."""
    known = np.unique(codes[codes < n_seen])
    if len(known) < 2:
        return codes
    means = unit_rows(group_sums(fragments.sums, codes, int(codes.max()) + 1)[known])
    limit = max(nearest_other(means).max(), LEAST_JOIN_COSINE * (1 + 1 / len(known)))
    while (cosines := joinable_cosines(fragments.sums, codes, n_seen)).max() > limit:
        absorbed, kept = divmod(int(cosines.argmax()), len(cosines))
        codes = np.where(codes == absorbed, kept, codes)
    return codes


def _count_strays(
    space: Space, fragments: Fragments, codes: Ints, needed: float
) -> int:
    """Count the novel clusters with that share of the usual match to a known class."""
    used, clusters = np.unique(codes, return_inverse=True)
    known = used < len(space.classes)
    if not known.any():
        return 0
    cosines = (
        unit_rows(group_sums(fragments.sums, clusters, len(used))) @ space.classes.T
    )
    usual = np.median(cosines[known, used[known]])
    return int(np.sum(cosines[~known].max(axis=1) > needed * usual))
