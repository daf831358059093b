"""Decide which known classes the target holds, lest an absent one take others' images."""

from typing import NamedTuple

import numpy as np

from crowlib.core.arrays import (
    Bools,
    Floats,
    Ints,
    group_sums,
    nearest_other,
    unit_rows,
)
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.space import Space, chance


class Presence(NamedTuple):
    """What the target shows of the known classes.

    Attributes
    ----------
    classes : whether each is there
    usual : the cosine of such a class to its images. A match is a cosine over this.
    size : the scale of a class, in target rows
    """

    classes: Bools
    usual: float
    size: float


def find_presence(space: Space, fragments: Ints, most: int, recipe: Recipe) -> Presence:
    """Keep up to ``most`` classes, each of which matches some fragment well.

    A class's claim to a fragment is lowered by as much as another class suits that better.
    The more claims are weak, the likelier it is that a class is absent, and the more
    it must show.
    """
    if not len(space.classes):
        return Presence(np.zeros(0, bool), 1, 0)
    rows = unit_rows(group_sums(space.target, fragments, fragments.max() + 1))
    cosines = rows @ space.classes.T
    best = cosines.max(axis=1, keepdims=True)
    # The first holds if most rows are new, and the second if most classes are absent.
    by_class, by_row = np.quantile(cosines.max(axis=0), 0.75), np.quantile(best, 0.9)
    least = recipe.least_usual + chance(rows, recipe)
    usual = float(max(by_class, by_row, least))
    claims = (2 * cosines - best).max(axis=0) / usual
    needed = (
        recipe.presence
        + recipe.absence_weight * np.mean(claims < recipe.weak_claim) ** 2
    )
    ranks = np.argsort(np.argsort(-claims, kind="stable"))
    present = (claims > needed) & (ranks < most)
    # A few classes that are present among many new ones do not share the whole target.
    matched = np.mean(best[fragments] > recipe.presence * usual)
    rows_each = len(fragments) / len(present) * min(matched / recipe.matched_share, 1)
    return Presence(present, usual, float(rows_each + recipe.least_class))


def lone_class(space: Space, recipe: Recipe) -> Floats:
    """Give all rows the probability 1 for one known class, or for a new one.

    No other match shows what is usual, so the source's own classes are the measure.
    Few rows have a noisy mean, and get the benefit of the doubt.
    """
    n, mean = len(space.target), unit_rows([space.target.sum(axis=0)])[0]
    cosines = space.classes @ mean
    second, best = np.sort([0, 0, *cosines])[-2:]
    needed = max(recipe.lone_margin, chance(space.target, recipe))
    needed += nearest_other(space.classes).clip(0).mean() / 2
    is_known = 2 * best - second > needed * n / (n + 1)
    code = cosines.argmax() if is_known else len(cosines)
    return np.eye(len(cosines) + 1, dtype=np.float32)[np.full(n, code)]
