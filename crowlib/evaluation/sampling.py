"""Draw a spot check where it tells the most, and weigh its answers.

Images are drawn one after another with unequal chances, as in active statistical
inference (Zrnić and Candès, 2024). So any first part of a sample is a sample too.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv

from crowlib.core.arrays import Bools, Floats, Ints

TAIL = 0.025  # On each side of a 95% interval.
LEAST_DOUBT = 0.1  # Even the surest label may be wrong.


def doubts(confidence: Floats) -> Floats:
    """Say how likely each label is to be wrong, up to a common factor."""
    return LEAST_DOUBT + 1 - confidence


def chances(labels: Ints, confidence: Floats) -> Floats:
    """Favour doubtful images and small classes, to minimise the intervals' total width."""
    return np.sqrt(doubts(confidence)) * np.bincount(labels)[labels] ** -0.25


def stands_for(chance: Floats, n_unchecked: int) -> Floats:
    """Return how many of the unchecked images each checked one represents.

    That is its odds against having been drawn, by Rosén's approximation for successive
    sampling. The odds are made to add up to ``n_unchecked``.
    """
    if not (n_unchecked and len(chance)):
        return np.zeros(len(chance))

    def odds(log_rate: float) -> Floats:
        return 1 / np.expm1((np.exp(log_rate) * chance / chance.mean()).clip(max=500))

    return odds(brentq(lambda rate: odds(rate).sum() - n_unchecked, -40, 40))


def weighted_share(weights: Floats, hits: Bools) -> tuple[float, float, float]:
    """Estimate the share of hits among the unchecked images, given `stands_for`.

    The interval is Clopper and Pearson's. Unequal weights count as an unweighted sample of
    the same variance (Korn and Graubard, 1998), but no larger than the real one.
    """
    if not (total := weights.sum()):
        return 0, 0, 1
    share = 1.0 if hits.all() else float(weights[hits].sum() / total)
    variances = weights * (weights + 1) / total**2
    size = 1 / variances.sum()
    if not np.ptp(weights):
        size = len(hits)
    elif 0 < share < 1:
        size = min(share * (1 - share) / (variances @ (hits - share) ** 2), len(hits))
    yes, no = size * share, size * (1 - share)
    low = betaincinv(yes, no + 1, TAIL) if yes else 0
    high = betaincinv(yes + 1, no, 1 - TAIL) if no else 1
    return share, float(low), float(high)
