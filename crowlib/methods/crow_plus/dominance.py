"""Recognise a target that one class fills, or dominates.

Centring on such a target removes the class itself, so these tests use the features as
they come, and take their scale from the source.
"""

from dataclasses import dataclass

import numpy as np

from crowlib.clustering.ward import components, ward_merges
from crowlib.core.arrays import Floats, Ints, group_means, unit_rows

TESTED_ROWS = 512
GROUPS = 8
GROUP_ROWS = 3
# One class may vary more than the source's do, by this share of the variance between
# classes. Less is allowed if a few look-alike classes would explain its size as well.
EXCESS, FAMILY_EXCESS = 0.6, 0.1
FAMILY_CLASSES = 6
LEANING = 0.5  # No group within one class leans towards a known class by this cosine.
STRAY_SHARE, STRAY_DEVIATIONS = 0.05, 9
CORE_SHARE = 1 / 3
CORE_ROUNDS = 5
DOMINANT_SHARE = 0.4
# A class dominates if it also has the rows of this many others, and at least this many.
DOMINANT_CLASSES = 3
DOMINANT_ROWS = 12
KEPT_ROWS = 4


@dataclass(frozen=True)
class Scale:
    """The source's class means, and its variances.

    ``within`` is that of a class, ``between`` that of the means, and ``closest`` that of
    a mean and the one nearest to it.
    """

    means: Floats
    within: float
    between: float
    closest: float


def measure_scale(source: Floats, labels: Ints) -> Scale:
    """Measure the source. With one class, all the variances are that class's."""
    means = group_means(source, labels)
    squares = (means**2).sum(axis=1)
    within = max(1 - float(squares.mean()), 0)
    if len(means) == 1:
        return Scale(means, within, within, within)
    pairs = ((squares + squares[:, None]) / 2 - means @ means.T).clip(0)
    np.fill_diagonal(pairs, np.inf)
    between = float(means.var(axis=0, ddof=1).sum())
    return Scale(means, within, between, float(pairs.min(axis=1).mean()))


def holds_one_class(rows: Floats, scale: Scale) -> bool:
    """Tell whether all the rows, apart from a few strays, show one class."""
    if len(rows) == 1:
        return True
    mean = rows.mean(axis=0)
    shortfalls = mean @ mean - rows @ mean
    # Another class's row falls short by ``between`` on average. Half of that is enough
    # to mark it, if the other rows hardly vary.
    usual = STRAY_DEVIATIONS * np.median(np.abs(shortfalls - np.median(shortfalls)))
    strays = shortfalls > np.clip(usual, scale.between / 2, scale.between)
    few = strays.sum() <= max(STRAY_SHARE * len(rows), len(rows) >= DOMINANT_ROWS)
    return few and _look_like_one_class(rows, scale, EXCESS)


def condense_dominant_class(rows: Floats, scale: Scale) -> Floats:
    """Replace a dominant class by its average, repeated to the size of other classes.

    It would otherwise be taken for the domain's style, and its variations for classes.
    """
    mean = _core_mean(rows)
    same_class = mean @ mean - np.sqrt(scale.between * scale.closest)
    inside = rows @ mean > same_class
    members, others = rows[inside], rows[~inside]
    if not len(others) or len(members) < max(DOMINANT_SHARE * len(rows), DOMINANT_ROWS):
        return rows
    class_size = np.median((_spread(others) @ others.T > same_class).sum(axis=1))
    if len(members) < DOMINANT_CLASSES * class_size:
        return rows
    excess = FAMILY_EXCESS if len(members) < FAMILY_CLASSES * class_size else EXCESS
    if not _look_like_one_class(members, scale, excess):
        return rows
    average = unit_rows(members.mean(axis=0, keepdims=True))
    return np.vstack([others, average.repeat(max(int(class_size), KEPT_ROWS), axis=0)])


def _core_mean(rows: Floats) -> Floats:
    """Average the third of the rows that lie closest together."""
    core = rows
    for _ in range(CORE_ROUNDS):
        closest = np.argsort(-rows @ core.sum(axis=0), kind="stable")
        core = rows[closest[: int(CORE_SHARE * len(rows)) + 1]]
    return core.mean(axis=0)


def _look_like_one_class(rows: Floats, scale: Scale, excess: float) -> bool:
    """Test that the rows vary little, and not in the way that known classes differ.

    The second test spares a target whose style makes all its classes look alike.
    """
    rows = _spread(rows)
    if rows.var(axis=0, ddof=1).sum() > scale.within + excess * scale.between:
        return False
    n_groups = min(max(len(rows) // GROUP_ROWS, 2), GROUPS)
    centred = rows - rows.mean(axis=0)
    merges = ward_merges(unit_rows(centred))[: len(rows) - n_groups]
    groups = unit_rows(group_means(centred, components(merges, len(rows))))
    classes = unit_rows(scale.means - scale.means.mean(axis=0))
    return bool((groups @ classes.T).max() < LEANING)


def _spread(rows: Floats) -> Floats:
    return rows[:: len(rows) // TESTED_ROWS + 1]
