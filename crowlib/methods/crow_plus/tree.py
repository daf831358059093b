"""Merge the fragments into a tree, around an anchor for each known class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from crowlib.clustering.graph import neighbours
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow_plus.fragments import Fragments
from crowlib.methods.crow_plus.presence import lone_class, present_classes
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space

ANCHOR_NEIGHBOURS = 10
ANCHOR_TEMPERATURE = 0.1
LEAST_DISTANCE = 0.05
SURPLUS, SURPLUS_ROWS = 0.12, 50
LONE_ROWS = (
    5  # Fewer are too noisy for `lone_class`, which would call most of them new.
)


@dataclass(frozen=True)
class Tree:
    """The order in which nodes merge. The nodes are the fragments, then the anchors.

    A group goes by the number of its last node, and so by its anchor's if it has one.

    Attributes
    ----------
    sums, weights : arrays of shape (n_nodes, d) and (n_nodes,)
    anchored : the known class of each anchor
    merges : array of shape (n_merges, 2), of the kept group and the absorbed one
    costs : array of shape (n_merges,), as from `log_costs`
    """

    sums: Floats
    weights: Floats
    anchored: Ints
    n_seen: int
    merges: Ints
    costs: Floats

    @property
    def n_fragments(self) -> int:
        return len(self.weights) - len(self.anchored)

    @cached_property
    def counts(self) -> Ints:
        """The number of groups that hold target rows, after 0, 1, ... merges."""
        drops = np.ones(len(self.merges), int)
        kept, firsts = np.unique(self.merges[:, 0], return_index=True)
        drops[firsts[kept >= self.n_fragments]] = 0  # An anchor alone is no group.
        return self.n_fragments - np.concatenate([[0], drops.cumsum()])

    def depth(self, n_clusters: int) -> int:
        """Count the merges that can be made while ``n_clusters`` are still left."""
        return max(int(np.sum(self.counts >= n_clusters)) - 1, 0)

    def groups(self, depth: int) -> Ints:
        """Return each node's group after that many merges."""
        groups = np.arange(len(self.weights))
        for kept, absorbed in self.merges[:depth][::-1].tolist():
            groups[absorbed] = groups[kept]
        return groups

    def cut(self, n_clusters: int) -> Ints:
        """Return each fragment's code: its known class, or a larger number."""
        codes = np.concatenate(
            [self.n_seen + np.arange(self.n_fragments), self.anchored]
        )
        groups = self.groups(self.depth(n_clusters))[: self.n_fragments]
        return close_gaps(codes[groups], self.n_seen)


def close_gaps(codes: Ints, n_seen: int) -> Ints:
    """Number the novel classes from ``n_seen`` on, without gaps."""
    return np.searchsorted(np.union1d(codes, np.arange(n_seen)), codes)


def known_in_target(space: Space, fragments: Fragments, recipe: Recipe) -> Ints:
    """List the known classes that deserve an anchor."""
    sums = group_sums(space.target, fragments.rough_clusters, fragments.n_classes)
    cosines = unit_rows(sums) @ space.classes.T
    if len(cosines) == 1 and len(space.target) >= LONE_ROWS:
        return lone_class(cosines[0], space.classes)
    # The more known classes there are for each cluster, the better one fits by chance.
    surplus = np.log(max(len(space.classes) / len(cosines), 1))
    trust = min(len(space.target) / SURPLUS_ROWS, 1)
    return present_classes(cosines, recipe.presence + SURPLUS * trust * surplus)


def grow_tree(
    space: Space, fragments: Fragments, anchored: Ints, recipe: Recipe
) -> Tree:
    """Merge the fragments, with an anchor for each of the given known classes.

    An anchor lies among the target rows that are nearest to its class's source rows.
    """
    votes = neighbours(space.target, ANCHOR_NEIGHBOURS, space.source)
    cosines = votes.data.reshape(len(space.source), -1)
    votes.data = softmax(cosines / ANCHOR_TEMPERATURE, axis=1).ravel()
    n_seen = len(space.classes)
    anchors = unit_rows(group_sums(votes @ fragments.smoothed, space.labels, n_seen))
    weight = recipe.anchor_weight * fragments.class_size
    sums = np.vstack([fragments.smoothed_sums, weight * anchors[anchored]])
    weights = np.concatenate([fragments.sizes, np.full(len(anchored), weight)])
    merges, costs = agglomerate(sums, weights, len(anchored), recipe.size_power)
    return Tree(sums, weights, anchored, n_seen, merges, costs)


def log_costs(cosines: Floats, weights: Floats, others: Floats, power: float) -> Floats:
    """Return the log of the cost of merging groups: their distance times their size."""
    distances = np.maximum(1 - cosines, 0) + LEAST_DISTANCE
    return np.log(distances) - power * np.log(1 / weights + 1 / others)


def agglomerate(
    sums: Floats, weights: Floats, n_anchors: int, power: float
) -> tuple[Ints, Floats]:
    """Make the cheapest merge until none is left. The last nodes never join each other."""
    products, weights = (sums @ sums.T).astype(float), weights.astype(float)
    lengths = np.sqrt(products.diagonal().clip(1e-12))
    is_anchor = np.arange(len(sums)) >= len(sums) - n_anchors
    alive = np.ones(len(sums), bool)

    def costs_of(group: int) -> Floats:
        cosines = products[group] / lengths / lengths[group]
        costs = log_costs(cosines, weights, weights[group], power)
        costs[~alive | (is_anchor & is_anchor[group])] = costs[group] = np.inf
        return costs

    costs = np.stack([costs_of(group) for group in range(len(sums))])
    partners, least = costs.argmin(axis=1), costs.min(axis=1)
    merges, paid = [], []
    while np.isfinite(least[group := least.argmin()]):
        absorbed, kept = sorted((group, partners[group]))
        merges.append((kept, absorbed))
        paid.append(least[group])
        products[kept] += products[absorbed]
        products[:, kept] += products[:, absorbed]
        lengths[kept] = np.sqrt(max(products[kept, kept], 1e-12))
        weights[kept] += weights[absorbed]
        alive[absorbed] = False
        costs[kept] = costs[:, kept] = costs_of(kept)
        costs[:, absorbed] = least[absorbed] = np.inf
        stale = (partners == kept) | (partners == absorbed) | (costs[kept] < least)
        stale[kept] = True
        stale &= alive
        partners[stale] = costs[stale].argmin(axis=1)
        least[stale] = costs[stale, partners[stale]]
    return np.array(merges, int).reshape(-1, 2), np.array(paid)
