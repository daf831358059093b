"""Merge fragments into a tree around the known classes, and score each cut of it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crowlib.core.arrays import Floats, Ints
from crowlib.methods.crow_plus.groups import Groups

STEP = 0.1  # Cuts are scored at the multiples of this affinity.


@dataclass(frozen=True)
class Tree:
    """The order of the merges, and the candidate cuts.

    Attributes
    ----------
    fragments : each target row's fragment
    merges : array of shape (n_merges, 2), of the absorbed group and the kept one
    counts : the number of groups that hold target rows, after 0, 1, ... merges
    depths, scores : the merges before each candidate cut, and its score
    """

    fragments: Ints
    n_seen: int
    merges: Ints
    counts: Ints
    depths: Ints
    scores: Floats

    @property
    def best_count(self) -> int:
        return int(self.counts[self.depths[self.scores.argmax()]])

    def cut(self, count: int) -> Ints:
        """Return each row's code: its known class, or a larger number."""
        first = int(self.fragments.max()) + 1
        codes = np.roll(np.arange(first + self.n_seen), first)
        depth = max(np.count_nonzero(self.counts >= count) - 1, 0)
        for absorbed, kept in self.merges[:depth][::-1].tolist():
            codes[absorbed] = codes[kept]
        used = np.union1d(codes[:first], np.arange(self.n_seen))
        return np.searchsorted(used, codes[self.fragments])


def grow_tree(groups: Groups, fragments: Ints) -> Tree:
    """Make the best merge until none is left. Two anchors never join."""
    first, total = groups.first, len(groups.alive)
    pairs = np.full((total, total), -np.inf, np.float32)
    between_known = pairs[first:, first:].copy()

    def rescore(group: int) -> None:
        scores = groups.affinities(group)
        if group >= first:
            between_known[group - first] = scores[first:]
            between_known[:, group - first] = scores[first:]
            scores[first:] = -np.inf
        pairs[group] = pairs[:, group] = scores

    for group in np.flatnonzero(groups.alive).tolist():
        rescore(group)
    partners, best = pairs.argmax(axis=1), pairs.max(axis=1)
    merges: list[tuple[int, int]] = []
    counts, cuts = [first], []
    level = STEP * np.ceil(max(best.max(), 2) / STEP)
    while True:
        group = int(best.argmax())
        if best[group] <= level:
            # This cut stands for every threshold down to the next merge's affinity.
            levels = level - STEP * np.arange(min(level - best[group], 10) // STEP + 1)
            cuts.append((len(merges), score_cut(groups, between_known, levels).max()))
            level = levels[-1] - STEP
        if np.isinf(best[group]):
            break
        absorbed, kept = sorted((group, int(partners[group])))
        merges.append((absorbed, kept))
        counts.append(counts[-1] - bool(groups.sizes[kept]))
        groups.merge(absorbed, kept)
        rescore(kept)
        pairs[:, absorbed] = best[absorbed] = -np.inf
        stale = (partners == absorbed) | (partners == kept) | (pairs[kept] > best)
        stale[kept] = True
        stale &= groups.alive
        partners[stale] = pairs[stale].argmax(axis=1)
        best[stale] = pairs[stale, partners[stale]]
    depths, scores = map(np.array, zip(*cuts, strict=True))
    order = np.array(merges, int).reshape(-1, 2)
    return Tree(fragments, total - first, order, np.array(counts), depths, scores)


def score_cut(groups: Groups, between_known: Floats, levels: Floats) -> Floats:
    """Score the groups as the classes, for each threshold that would leave them so.

    The known classes stand for all: the threshold should lie a margin above their
    affinities to each other, they should hold their own examples, and the new classes
    should be about as large. A cut gains by standing for a wide range of thresholds.
    """
    recipe, first, sizes = groups.recipe, groups.first, groups.sizes
    closest = between_known.max(axis=1, initial=-np.inf)
    usable = np.isfinite(closest)
    closest, weights = closest[usable], np.sqrt(sizes[first:][usable] + 1)
    if (
        not usable.any()
    ):  # Two typical groups stand in, as alike as neighbours tend to be.
        size = np.exp(_log_size(sizes))
        closeness = (2 / size) ** recipe.size_weight / (2 * size) ** recipe.total_weight
        closest, weights = (
            np.log([closeness / (1 - recipe.distinct_cosine)]),
            np.ones(1),
        )
    gaps, weights = levels[:, None] - closest, weights / weights.sum()
    scores = -((gaps @ weights - recipe.margin) ** 2)
    scores -= recipe.confusion_weight * expit(-gaps / recipe.confusion_width) @ weights
    lasting = np.ptp((gaps @ weights).clip(0)) - recipe.usual_persistence
    scores += recipe.persistence_weight * max(lasting, 0)
    if len(between_known):
        scores += recipe.recall_weight * groups.landings[first:].diagonal().mean()
    if sizes[:first].any() and sizes[first:].any():
        imbalance = _log_size(sizes[:first]) - _log_size(sizes[first:])
        enough = min(sizes[:first].sum() / sizes.sum() / recipe.balance_share, 1)
        scores -= (
            recipe.balance_weight * enough * min(abs(imbalance), recipe.most_imbalance)
        )
    return scores


def _log_size(sizes: Floats) -> float:
    """Average over rows the log size of the row's group."""
    return float(sizes @ np.log1p(sizes) / sizes.sum())
