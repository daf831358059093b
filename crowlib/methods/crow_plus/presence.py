"""Decide which known classes the target holds."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logit

from crowlib.core.arrays import Floats, Ints, nearest_other

# Without a floor, the best of several absent classes would set the standard.
LEAST_USUAL_MATCH = 0.4
SHORTFALL = 3  # The usual match is at most this many times as far from 1 as the best.
# The evidence, in usual matches, that outweighs odds of e to 1.
EVIDENCE = 0.12
# A target's only class is known if its cosine to one is over the first of these, and
# over that of neighbouring known classes by the second; or if it leads by the third.
LONE_MATCH, LONE_EXCESS, LONE_LEAD = 0.3, 0.1, 0.2


def usual_match(cosines: Floats) -> float:
    """Estimate the cosine of a known class to its own cluster, across the domains.

    This is the upper quartile of the classes' best cosines, which holds when half of
    the classes are absent. If more are, the three best keep it up. ``cosines`` has shape
    (n_clusters, n_seen), and no more classes can be present than there are clusters.
    """
    best = np.sort(cosines.max(axis=0))[-len(cosines) :]
    floor = 1 - SHORTFALL * (1 - best[-3:].mean())
    return float(max(np.quantile(best, 0.75), floor, LEAST_USUAL_MATCH))


def present_classes(cosines: Floats, threshold: float) -> Ints:
    """List the known classes that resemble a cluster, at most one for each cluster.

    Classes and clusters are paired one to one. The more pairs pass the threshold, the
    likelier it is that the other classes are present too, and the less they must show.
    A class that has to share its best cluster must show more.
    """
    likeness = cosines / usual_match(cosines)
    clusters, classes = linear_sum_assignment(likeness, maximize=True)
    evidence = likeness.max(axis=0) - EVIDENCE
    evidence[classes] = np.maximum(evidence[classes], likeness[clusters, classes])
    passed = np.count_nonzero(likeness[clusters, classes] > threshold)
    threshold -= EVIDENCE * logit((passed + 0.5) / (len(classes) + 1))
    order = np.lexsort((-evidence, ~np.isin(np.arange(len(evidence)), classes)))
    return np.sort(order[evidence[order] > threshold][: len(cosines)])


def lone_class(cosines: Floats, classes: Floats) -> Ints:
    """List the known class, if any, that a target of one class shows.

    No other match shows what is usual, so the source's own classes are the measure.
    """
    second, best = np.sort([0, *cosines])[-2:]
    needed = max(LONE_MATCH, nearest_other(classes).mean() + LONE_EXCESS)
    is_known = best > needed or (len(cosines) > 2 and best - second > LONE_LEAD)
    return np.array([cosines.argmax()] if is_known else [], int)
