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

# A tree without anchors is tried for counts up to this many times the anchors, and wins
# with this many times the score.
NEAR_ANCHORS, CLEARLY_BETTER = 2, 1.12
# Under this share of the usual match, a cluster is unlike the known classes. Such clusters
# hold up to the first share of a target with nothing new, and the second marks new classes.
UNLIKE_MATCH, UNLIKE_SHARES = 0.5, (0.05, 0.1)
# With this many known classes their matches have a range, and this many times its lower
# part is far below it.
RANGE_CLASSES, FAR_BELOW = 10, 5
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


def weigh_by_labels(
    space: Space, fragments: Fragments, tree: Tree, scores: Floats, recipe: Recipe
) -> Floats:
    """Lower the structure ``scores`` of cuts that are coarser or finer than the labels.

    The last right merge should cost a share of what merging neighbouring known classes
    would. The share is small, because a class's closest relative is often a novel one.
    It rises to 1 if hardly any of the target is clearly unlike the known classes.
    """
    if len(tree.anchored) < 2:
        return scores
    known_cost = _known_cost(fragments, tree, recipe)
    paid = np.concatenate([[-np.inf], np.maximum.accumulate(tree.costs), [np.inf]])

    def weighed(ratio: float) -> Floats:
        expected = known_cost + np.log(ratio)
        miss = np.maximum(paid[:-1] - expected, expected - paid[1:]).clip(0)
        return scores * np.exp(-recipe.label_weight * miss**2)

    codes = tree.cut(tree.counts[weighed(recipe.merge_ratio).argmax()])
    likeness, sizes = _novel_clusters(space, fragments, codes)
    unlike = sizes[likeness < UNLIKE_MATCH].sum() / fragments.sizes.sum()
    return weighed(float(np.interp(unlike, UNLIKE_SHARES, (1, recipe.merge_ratio))))


def count_distinct(space: Space, fragments: Fragments, tree: Tree, count: int) -> int:
    """Lower a count by the clusters of its cut that are mere parts of other classes.

    The fewer rows are novel, the likelier they are strays of known classes, and the
    less resemblance it takes. If all could be, the lower cut is searched again.
    """
    codes = _join_twins(fragments, tree.cut(count), tree.n_seen)
    known, novel = np.bincount(codes >= tree.n_seen, fragments.sizes, 2)
    explained = min(STRAY_RATIO * known / max(novel, 1), 1)
    needed = float(np.interp(explained**2, (0, 1), STRAY_MATCH[::-1]))
    strays = _novel_clusters(space, fragments, codes)[0] > needed
    distinct = len(np.unique(codes)) - int(strays.sum())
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


def _novel_clusters(
    space: Space, fragments: Fragments, codes: Ints
) -> tuple[Floats, Floats]:
    """Return each one's best match to a known class, in usual matches, and its size.

    A match far below the range of the known classes' own counts as none.
    """
    used, clusters = np.unique(codes, return_inverse=True)
    known = used < len(space.classes)
    sizes = np.bincount(clusters, fragments.sizes)[~known].astype(float)
    if not known.any():
        return np.zeros(len(sizes)), sizes
    cosines = (
        unit_rows(group_sums(fragments.sums, clusters, len(used))) @ space.classes.T
    )
    low, usual = np.quantile(cosines[known, used[known]], [0.1, 0.5])
    matches = cosines[~known].max(axis=1)
    if known.sum() >= RANGE_CLASSES:
        matches[matches < usual - FAR_BELOW * (usual - low)] = 0
    return matches / max(usual, 1e-3), sizes
