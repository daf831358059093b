"""Confidence intervals, and the test of a paired difference."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95
RESAMPLES = 10_000
MAX_EXACT = 16  # Up to this many differences, every choice of signs is tried.

Interval = tuple[float, float]


def interval(values: np.ndarray) -> Interval | None:
    """Compute Student's 95% interval for the mean, to two decimals; None for one value."""
    if len(values) < 2:
        return None
    error = values.std(ddof=1) / len(values) ** 0.5
    reach = stdtrit(len(values) - 1, (1 + LEVEL) / 2) * error
    return _rounded(values.mean() - reach, values.mean() + reach)


def bootstrap_weights(n: int) -> np.ndarray:
    """Resample n units with replacement. A row has each unit's share of one resample."""
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES) / n


def central_interval(resampled: np.ndarray) -> Interval:
    """Give the percentile interval of a statistic's resampled values."""
    return _rounded(*np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]))


def sign_flip_p(differences: np.ndarray) -> float:
    """Give the share of the choices of signs whose sum is at least as far from zero."""
    if (n := len(differences)) <= MAX_EXACT:
        signs = np.array([*product([1, -1], repeat=n)])
    else:
        signs = np.random.default_rng(0).choice([1, -1], (10 * RESAMPLES, n))
        signs[0] = 1  # The observed signs count, so that p is never 0.
    return float(np.mean(abs(signs @ differences) >= abs(differences.sum()) - 1e-9))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Correct p-values for their number, by Holm's step-down method."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def _rounded(low: float, high: float) -> Interval:
    return round(float(low), 2), round(float(high), 2)
