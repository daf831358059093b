"""Cut the target into small pure fragments, and merge those into a tree of clusters."""

from dataclasses import dataclass

import numpy as np

from crowlib.arrays import Floats, Ints, group_sums, softmax, unit_rows
from crowlib.clustering.graph import neighbours
from crowlib.clustering.kmeans import kmeans
from crowlib.plus.claims import usual_match
from crowlib.plus.recipe import Recipe
from crowlib.plus.space import Space

MAX_NEIGHBOURS = 30
NEIGHBOUR_TEMPERATURE = 0.3
OWN_WEIGHT = 0.3


@dataclass(frozen=True)
class Tree:
    """Each row's fragment, and the pairs (kept, absorbed) in the order of merging."""

    fragments: Ints
    merges: list[tuple[int, int]]

    def cut(self, n_clusters: int) -> Ints:
        """Each row's cluster, without gaps, when at most ``n_clusters`` are left."""
        homes = np.arange(len(self.merges) + 1)
        for kept, absorbed in self.merges[: max(len(homes) - n_clusters, 0)]:
            homes[homes == absorbed] = kept
        return np.unique(homes, return_inverse=True)[1][self.fragments]


def smooth(rows: Floats, n_classes: int, recipe: Recipe) -> Floats:
    """Average each row with its neighbours, more of them where classes are larger."""
    k = round(recipe.reach * (len(rows) / n_classes) ** 0.5)
    graph = neighbours(rows, min(k, MAX_NEIGHBOURS))
    graph.data = np.exp((graph.data - 1) / NEIGHBOUR_TEMPERATURE)
    graph = (graph + graph.T) / 2
    for _ in range(recipe.smoothing):
        rows = unit_rows(OWN_WEIGHT * rows + graph @ rows)
    return rows


def grow_tree(
    space: Space, smoothed: Floats, n_classes: int, recipe: Recipe, seed: int
) -> Tree:
    """Merge by Ward's rule on the sphere, favouring pairs that the source agrees with."""
    n_fragments = min(max(recipe.fragments * n_classes, recipe.least), len(smoothed))
    fragments = kmeans(smoothed, n_fragments, seed=seed, restarts=1)
    groups = _Groups(space, smoothed, fragments, recipe)
    alive = np.ones(fragments.max() + 1, bool)
    costs = np.stack([groups.costs(group) for group in range(len(alive))])
    merges = []
    for _ in range(len(alive) - 1):
        kept, absorbed = divmod(int(costs.argmin()), len(alive))
        merges.append((kept, absorbed))
        groups.merge(kept, absorbed)
        alive[absorbed] = False
        costs[absorbed] = costs[:, absorbed] = np.inf
        costs[kept] = costs[:, kept] = np.where(alive, groups.costs(kept), np.inf)
    return Tree(fragments, merges)


class _Groups:
    """Sums over groups of rows, from which the cost of any merge follows."""

    def __init__(
        self, space: Space, smoothed: Floats, fragments: Ints, recipe: Recipe
    ) -> None:
        self.sizes = np.bincount(fragments).astype(float)
        sums = group_sums(smoothed, fragments, len(self.sizes)).astype(np.float64)
        self.products = sums @ sums.T
        self.sums = group_sums(space.target, fragments, len(sums))
        self.recipe = recipe
        usual = usual_match(unit_rows(self.sums) @ space.classes.T, recipe)
        self.classes = space.classes / usual
        self.beliefs = self._beliefs(self.sums)

    def _beliefs(self, sums: Floats) -> Floats:
        """Each group's probability of each known class; the rest is that of none."""
        likeness = unit_rows(sums) @ self.classes.T
        logits = np.column_stack([likeness, np.full(len(sums), 0.6)]) / 0.1
        return softmax(logits)[:, :-1]

    def costs(self, group: int) -> Floats:
        """The cost of merging this group with each other one."""
        squares = np.maximum(self.products.diagonal(), 0)
        joint = np.maximum(squares[group] + squares + 2 * self.products[group], 0)
        loss = np.sqrt(squares[group]) + np.sqrt(squares) - np.sqrt(joint)
        same = self.beliefs @ self.beliefs[group]
        different = self.beliefs.sum(axis=1) * self.beliefs[group].sum() - same
        costs = np.log(np.maximum(loss, 1e-9))
        n, m = self.sizes, self.sizes[group]
        costs -= (1 - self.recipe.power) * np.log(n * m / (n + m))
        costs += self.recipe.conflict * different - self.recipe.agreement * same
        costs[group] = np.inf
        return costs

    def merge(self, kept: int, absorbed: int) -> None:
        self.sizes[kept] += self.sizes[absorbed]
        self.sums[kept] += self.sums[absorbed]
        self.products[kept] += self.products[absorbed]
        self.products[:, kept] += self.products[:, absorbed]
        self.beliefs[kept] = self._beliefs(self.sums[[kept]])[0]


def join_twins(rows: Floats, clusters: Ints, limit: float) -> Ints:
    """Merge clusters, closest first, while two means have a cosine above ``limit``."""
    sums = group_sums(rows, clusters, int(clusters.max()) + 1)
    homes = np.arange(len(sums))
    cosines = np.triu(unit_rows(sums) @ unit_rows(sums).T, 1)
    while cosines.max() > limit:
        kept, absorbed = divmod(int(cosines.argmax()), len(sums))
        homes[homes == absorbed] = kept
        sums[kept] += sums[absorbed]
        sums[absorbed] = cosines[absorbed] = cosines[:, absorbed] = 0
        cosines[kept] = cosines[:, kept] = unit_rows(sums) @ unit_rows(sums[[kept]])[0]
        cosines[kept, kept] = 0
    return np.unique(homes, return_inverse=True)[1][clusters]
