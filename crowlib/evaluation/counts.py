"""Correct the number of images of each class with a spot check's answers.

The unchecked images of a class are those labelled so, less the share of them that is
wrong, plus the share of the others that belongs to it. This is the estimator of a sample
stratified by label, as used for the areas on a map (Olofsson and others, 2014).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from crowlib.core.arrays import Floats, Ints
from crowlib.evaluation.sampling import TAIL

PRIOR = 0.5  # Jeffreys's: what is expected of a share counts as half an image.


class Checked(NamedTuple):
    """A sample: each image's group, label and true class, and its `stands_for`."""

    group: Ints
    label: Ints
    truth: Ints
    weight: Floats


class Interval(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats


def corrected_counts(labelled: Ints, doubt: Floats, sample: Checked) -> Interval:
    """Estimate how many of the unchecked images are of each class, in each group.

    Parameters
    ----------
    labelled : array of shape (groups, classes)
        How many of them have each label.
    doubt : array of the same shape
        How many of those are expected to be wrong, before the class's own sample is seen.
    """
    wrong, weight = sample.label != sample.truth, sample.weight
    powers = np.stack([weight, weight**2])
    # Half an error of the usual weight is added, in case the sample has none.
    totals = powers[:, wrong].sum(axis=1) + PRIOR * powers.mean(axis=1)
    unit = totals[1] / totals[0]

    def sums(classes: Ints, chosen: np.ndarray | bool) -> Floats:
        cells = np.ravel_multi_index((sample.group, classes), labelled.shape)
        found = [np.bincount(cells, power * chosen, labelled.size) for power in powers]
        return np.reshape(found, (2, *labelled.shape))

    everywhere = labelled.sum(axis=1, keepdims=True)
    lost, gained = sums(sample.label, wrong), sums(sample.truth, wrong)
    own = sums(sample.label, True)
    others = own.sum(axis=2, keepdims=True) - own
    appeal = np.sqrt(labelled.sum(axis=0) + 1)
    straying = (doubt.sum(axis=1, keepdims=True) - doubt) * appeal / appeal.sum()
    out = _part(labelled, doubt, lost, own, unit)
    into = _part(everywhere - labelled, straying, gained, others, unit)
    # The two parts' margins add like errors (the MOVER method).
    middle = labelled - out.estimate + into.estimate
    low = middle - np.hypot(out.high - out.estimate, into.estimate - into.low)
    high = middle + np.hypot(out.estimate - out.low, into.high - into.estimate)
    # What leaves one class joins another, so a group's estimates add up to its size.
    estimate = middle * everywhere / middle.sum(axis=1, keepdims=True).clip(1e-9)
    return Interval(estimate, np.minimum(low, estimate), np.maximum(high, estimate))


def _part(
    sizes: Ints, expected: Floats, hits: Floats, seen: Floats, unit: float
) -> Interval:
    """Estimate how many of each cell's images are hits, by a beta-binomial posterior.

    ``hits`` and ``seen`` hold the sums of the sample's weights, and of their squares. The
    prior is what is ``expected`` of the class, or more if all the groups' samples say so.
    """
    overall = expected.sum(axis=0) / sizes.sum(axis=0).clip(1)
    pooled, _ = _posterior(overall, hits.sum(axis=1), seen.sum(axis=1), unit)
    estimate, _ = _posterior(expected := np.maximum(pooled, overall), hits, seen, unit)
    # For the margins, no prior may weigh more than half of the sample that could refute it.
    least = PRIOR / (seen[0].sum(axis=0) / unit / 2).clip(1)
    share, strength = _posterior(np.maximum(expected, least), hits, seen, unit)
    # The images themselves vary too, beyond the doubt about their share.
    strength = ((sizes - 1) * strength / (sizes + strength)).clip(0.01)
    low, high = (
        betaincinv(share * strength, (1 - share) * strength, tail)
        for tail in (TAIL, 1 - TAIL)
    )
    bounds = np.minimum(low, estimate), np.maximum(high, estimate)
    return Interval(sizes * estimate, *(sizes * bound for bound in bounds))


def _posterior(
    expected: Floats, hits: Floats, seen: Floats, unit: float
) -> tuple[Floats, Floats]:
    """Return the mean of a weighted share, and the sample size that it is worth."""
    expected = expected.clip(1e-6, 1 - 1e-6)
    prior = PRIOR / np.minimum(expected, 1 - expected)
    yes, no = (
        [sums[k] + prior * share * unit ** (k + 1) for k in (0, 1)]
        for sums, share in ((hits, expected), ((seen - hits).clip(0), 1 - expected))
    )
    total = yes[0] + no[0]
    share = yes[0] / total
    return share, total / ((1 - share) * yes[1] / yes[0] + share * no[1] / no[0])
