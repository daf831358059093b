"""Confidence intervals over seeds."""

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95


def interval(values: np.ndarray) -> tuple[float, float] | None:
    """Compute Student's 95% interval for the mean, to two decimals; None for one value."""
    if len(values) < 2:
        return None
    error = values.std(ddof=1) / len(values) ** 0.5
    reach = stdtrit(len(values) - 1, (1 + LEVEL) / 2) * error
    return round(float(values.mean() - reach), 2), round(
        float(values.mean() + reach), 2
    )
