"""Merge fragments into a tree around the known classes, and score each cut of it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crowlib.core.arrays import Floats, Ints
from crowlib.methods.crow_plus.groups import Groups

STEP = 0.1  # Thresholds are the multiples of this affinity.


@dataclass(frozen=True)
class Tree:
    """The order of the merges, and the candidate cuts.

    Attributes
    ----------
    fragments : each target row's fragment
    merges : array of shape (n_merges, 2), of the absorbed group and the kept one
    counts : the number of groups that hold target rows, after 0, 1, ... merges
    depths, scores : the merges above each threshold, and its score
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
    counts, heights, moved, cuts = [first], [np.inf], [], []
    level = STEP * np.ceil(max(best.max(), 2) / STEP)
    while True:
        group = int(best.argmax())
        if best[group] <= level:
            # This cut stands for every threshold down to the next merge's affinity.
            levels = level - STEP * np.arange(min(level - best[group], 10) // STEP + 1)
            fits = known_class_fit(groups, between_known, levels)
            cuts.append((np.full(len(levels), len(merges)), levels, fits))
            level = levels[-1] - STEP
        if np.isinf(best[group]):
            break
        absorbed, kept = sorted((group, int(partners[group])))
        merges.append((absorbed, kept))
        counts.append(counts[-1] - bool(groups.sizes[kept]))
        heights.append(min(heights[-1], best[group]))
        moved.append(groups.sizes[[absorbed, kept]].min() / len(fragments))
        groups.merge(absorbed, kept)
        rescore(kept)
        pairs[:, absorbed] = best[absorbed] = -np.inf
        stale = (partners == absorbed) | (partners == kept) | (pairs[kept] > best)
        stale[kept] = True
        stale &= groups.alive
        partners[stale] = pairs[stale].argmax(axis=1)
        best[stale] = pairs[stale, partners[stale]]
    depths, levels, scores = map(np.concatenate, zip(*cuts, strict=True))
    # Classes are apart where a small change of the threshold would move few rows.
    unrest = np.exp(-np.abs(levels[:, None] - heights[1:]) / STEP) @ moved
    scores -= groups.recipe.unrest_weight * unrest
    order = np.array(merges, int).reshape(-1, 2)
    return Tree(fragments, total - first, order, np.array(counts), depths, scores)


def known_class_fit(groups: Groups, between_known: Floats, levels: Floats) -> Floats:
    """Score thresholds by how well they part the known classes, which stand for all.

    A threshold should lie a margin above their affinities to each other. A class with few
    rows may be absent, so its affinity is shrunk towards that of unrelated classes.
    """
    recipe, sizes = groups.recipe, groups.sizes
    closest = between_known.max(axis=1, initial=-np.inf)
    if (paired := np.isfinite(closest)).any():
        rows = sizes[groups.first :][paired]
        unrelated = recipe.size_weight * np.log(2 / groups.class_size)
        closest = (rows * closest[paired] + unrelated) / (rows + 1)
    else:  # Two typical groups stand in, as alike as neighbouring classes tend to be.
        size = np.exp(sizes @ np.log1p(sizes) / sizes.sum())
        closest = np.log(
            (2 / size) ** recipe.size_weight / (1 - recipe.distinct_cosine)
        )
    gaps = levels[:, None] - closest
    confusion = expit(-gaps / recipe.confusion_width).mean(axis=1)
    missed = gaps.mean(axis=1) - recipe.margin
    return np.asarray(-(missed**2) - recipe.confusion_weight * confusion)
