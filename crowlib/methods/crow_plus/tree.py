"""Cut the target into small pure fragments, and merge those into a tree of clusters."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from crowlib.clustering.graph import neighbours
from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Bools, Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow_plus.claims import usual_match
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space

MAX_NEIGHBOURS = 30
NEIGHBOUR_TEMPERATURE = 0.3
OWN_WEIGHT = 0.3
FRAGMENTS_PER_CLASS = 4
MIN_FRAGMENTS = 64
# In shares of the usual match: where a group is as likely known as not, and how sharply.
BELIEF_MIDPOINT = 0.6
BELIEF_TEMPERATURE = 0.1


@dataclass(frozen=True)
class Tree:
    """Fragments of the target, and the order in which they merge.

    Attributes
    ----------
    fragments : array of shape (m,)
        Each row's fragment.
    merges : pairs (kept, absorbed)
        A group goes by the number of one of its fragments.
    lengths : array of shape (n_fragments,)
        Entry ``k - 1`` sums, over ``k`` clusters, the length of their smoothed rows' sum.
    """

    fragments: Ints
    merges: list[tuple[int, int]]
    lengths: Floats

    def cut(self, n_clusters: int) -> Ints:
        """Each fragment's cluster, without gaps, when at most ``n_clusters`` are left."""
        return np.unique(self._groups(n_clusters), return_inverse=True)[1]

    def splits(self, n_clusters: int) -> Iterator[tuple[Bools, Bools]]:
        """The fragments on both sides of each split that follows that cut, in order."""
        for count in range(n_clusters + 1, len(self.lengths) + 1):
            groups = self._groups(count)
            kept, absorbed = self.merges[1 - count]
            yield groups == kept, groups == absorbed

    def _groups(self, n_clusters: int) -> Ints:
        groups = np.arange(len(self.lengths))
        for kept, absorbed in reversed(self.merges[: max(len(groups) - n_clusters, 0)]):
            groups[absorbed] = groups[kept]
        return groups


def smooth(rows: Floats, n_classes: int, rounds: int) -> Floats:
    """Average each row with its neighbours, more of them where classes are larger."""
    class_size = len(rows) / n_classes
    k = min(round(2 * class_size**0.5), int(class_size / 2), MAX_NEIGHBOURS)
    if not k or not rounds:
        return rows
    graph = neighbours(rows, k)
    graph.data = np.exp((graph.data - 1) / NEIGHBOUR_TEMPERATURE)
    graph = (graph + graph.T) / 2
    for _ in range(rounds):
        rows = unit_rows(OWN_WEIGHT * rows + graph @ rows)
    return rows


def grow_tree(space: Space, n_classes: int, recipe: Recipe, seed: int) -> Tree:
    """Merge by Ward's rule on the sphere, favouring pairs that the source agrees with."""
    smoothed = smooth(space.target, n_classes, recipe.smoothing)
    wanted = min(max(FRAGMENTS_PER_CLASS * n_classes, MIN_FRAGMENTS), len(smoothed))
    fragments = kmeans(smoothed, wanted, seed=seed, restarts=1)
    groups = _Groups(space, smoothed, fragments, recipe)
    alive = np.ones(fragments.max() + 1, bool)
    costs = np.stack([groups.costs(group) for group in range(len(alive))])
    merges, lengths = [], [groups.lengths().sum()]
    for _ in range(len(alive) - 1):
        kept, absorbed = divmod(int(costs.argmin()), len(alive))
        groups.merge(kept, absorbed)
        alive[absorbed] = False
        costs[absorbed] = costs[:, absorbed] = np.inf
        costs[kept] = costs[:, kept] = np.where(alive, groups.costs(kept), np.inf)
        merges.append((kept, absorbed))
        lengths.append(groups.lengths()[alive].sum())
    return Tree(fragments, merges, np.array(lengths[::-1]))


class _Groups:
    """Sums over groups of rows, from which the cost of any merge follows."""

    def __init__(
        self, space: Space, smoothed: Floats, fragments: Ints, recipe: Recipe
    ) -> None:
        sums = group_sums(smoothed, fragments, int(fragments.max()) + 1).astype(float)
        self.products = sums @ sums.T
        self.sums = group_sums(space.target, fragments, len(sums))
        self.recipe = recipe
        usual = usual_match(unit_rows(self.sums) @ space.classes.T)
        self.classes = space.classes / usual
        self.beliefs = self._beliefs(self.sums)

    def _beliefs(self, sums: Floats) -> Floats:
        """Each group's probability of each known class; the rest is that of none."""
        likeness = unit_rows(sums) @ self.classes.T
        logits = np.column_stack([likeness, np.full(len(sums), BELIEF_MIDPOINT)])
        return softmax(logits / BELIEF_TEMPERATURE, axis=1)[:, :-1]

    def lengths(self) -> Floats:
        """The length of each group's sum: its rows' total cosine to their mean."""
        return np.sqrt(np.maximum(self.products.diagonal(), 0))

    def costs(self, group: int) -> Floats:
        """The log cost of merging this group with each other one."""
        lengths = self.lengths()
        joint = lengths[group] ** 2 + lengths**2 + 2 * self.products[group]
        loss = lengths[group] + lengths - np.sqrt(np.maximum(joint, 0))
        same = self.beliefs @ self.beliefs[group]
        different = self.beliefs.sum(axis=1) * self.beliefs[group].sum() - same
        costs = np.log(np.maximum(loss, 1e-9))
        costs += self.recipe.conflict * different - self.recipe.agreement * same
        costs[group] = np.inf
        return costs

    def merge(self, kept: int, absorbed: int) -> None:
        self.sums[kept] += self.sums[absorbed]
        self.products[kept] += self.products[absorbed]
        self.products[:, kept] += self.products[:, absorbed]
        self.beliefs[kept] = self._beliefs(self.sums[[kept]])[0]
