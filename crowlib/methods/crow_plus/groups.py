"""Groups of target rows that merge, and how strongly each pair of them belongs together."""

import numpy as np

from crowlib.clustering.graph import one_hot, random_walk
from crowlib.core.arrays import Floats, Ints, unit_rows
from crowlib.methods.crow_plus.presence import Presence
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space


class Groups:
    """The fragments, followed by an anchor for each known class.

    An anchor starts as its class's source mean. A merged group keeps the larger number,
    and so its anchor's if it has one. Each array has a row for each group, and sums
    over the group's members, so that a merge only adds two rows.

    Attributes
    ----------
    sizes : the number of target rows
    weights : the same, with an anchor counted as part of a class
    products : the dot products between the groups' sums
    links : the weight of the walks of three steps between the groups
    matches : the dot product with each class's source mean, over the usual cosine
    crowding : the log distance to the second nearest class, times the weight
    alive : whether the group is still one of its own, and its class not absent
    """

    def __init__(
        self,
        space: Space,
        fragments: Ints,
        presence: Presence,
        prior: float,
        recipe: Recipe,
    ) -> None:
        """``prior`` is added to the affinity of each known class to each other group."""
        self.prior, self.class_size = prior, presence.size
        self.recipe, self.first = recipe, int(fragments.max()) + 1
        # Among very few rows, even unlike ones are neighbours.
        n = len(fragments)
        self.link_weight = recipe.link_weight * n / (n + recipe.least_class)
        members = one_hot(np.concatenate([fragments, self.first + space.labels]))
        sums = one_hot(fragments).T @ space.target
        sums = np.vstack([sums, recipe.source_weight * presence.size * space.classes])
        self.sizes = np.bincount(fragments, minlength=len(sums)).astype(np.float32)
        self.weights = np.where(
            self.sizes, self.sizes, recipe.anchor_size * presence.size
        )
        self.products = sums @ sums.T
        self.lengths = np.sqrt(self.products.diagonal().clip(1e-12))
        reached = random_walk(space.graph) @ members
        self.links = (reached.T @ (space.graph @ reached)).toarray()
        self.volumes = self.links.sum(axis=1) + 1e-6
        cosines = unit_rows(sums) @ space.classes.T
        second = np.sort(np.pad(cosines, ((0, 0), (2, 0))), axis=1)[:, -2]
        self.crowding = self.weights * np.log(1 + recipe.crowding_floor - second)
        self.matches = cosines * self.lengths[:, None] / presence.usual
        self.alive = np.concatenate([np.ones(self.first, bool), presence.classes])

    def affinities(self, group: int) -> Floats:
        """Score the merge of a group with each group; higher is better."""
        recipe, weights, first = self.recipe, self.weights, self.first
        cosines = self.products[group] / (self.lengths * self.lengths[group])
        flow = self.links[group] * (1 / self.volumes + 1 / self.volumes[group])
        total = weights + weights[group]
        scores = (
            self.link_weight * np.log1p(flow / recipe.link_scale)
            + recipe.size_weight * np.log(1 / weights + 1 / weights[group])
            + recipe.crowding_weight * (self.crowding + self.crowding[group]) / total
            - np.log(np.maximum(1 - cosines, 0) + recipe.least_distance)
        )
        own = self.matches[first:].diagonal() / self.lengths[first:]
        if group < first:
            others, matches = (
                slice(first, None),
                self.matches[group] / self.lengths[group],
            )
        else:
            others, own = slice(first), own[group - first]
            matches = self.matches[others, group - first] / self.lengths[others]
        excess = matches + own - 2 * recipe.match_needed
        scores[others] += recipe.match_weight * excess + self.prior
        scores[~self.alive] = scores[group] = -np.inf
        return scores

    def merge(self, absorbed: int, kept: int) -> None:
        for pairs in (self.products, self.links):
            pairs[kept] += pairs[absorbed]
            pairs[kept, kept] += pairs[kept, absorbed]
            pairs[:, kept] = pairs[kept]
        for each in (
            self.sizes,
            self.weights,
            self.volumes,
            self.crowding,
            self.matches,
        ):
            each[kept] += each[absorbed]
        self.lengths[kept] = np.sqrt(max(self.products[kept, kept], 1e-12))
        self.sizes[absorbed], self.alive[absorbed] = 0, False
