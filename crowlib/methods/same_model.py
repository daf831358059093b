"""Tell whether given features can come from the model that made some others.

Two models place their axes independently, so the cosines between their features are those
of a random rotation. One model's features share directions even across classes.
"""

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows

FEWEST_ROWS, SAMPLE_ROWS = 5, 1000
# Each limit is in standard deviations of its statistic between unrelated models.
SHARED_DIRECTION, COSINES, VARIANCES = 1.5, 8, 3


def from_another_model(given: Floats, known: Floats, classes: Ints) -> bool:
    """Compare unit rows with ``known`` ones of the same width, whose classes are given.

    The answer is no unless the known classes themselves are more alike than chance, since
    otherwise new classes would look just like another model.
    """
    given, sample = (rows[:: len(rows) // SAMPLE_ROWS + 1] for rows in (given, known))
    return bool(
        len(given) >= FEWEST_ROWS
        and _likeness_of_classes(known, classes) > SHARED_DIRECTION
        and _excess_cosines(given, sample) < COSINES
        # DINOv2 puts unrelated subjects at chance too, but varies most on the same axes.
        and _agreement_of_variances(given, sample) < VARIANCES
    )


def _likeness_of_classes(rows: Floats, classes: Ints) -> float:
    used, codes = np.unique(classes, return_inverse=True)
    means = unit_rows(group_sums(rows, codes, len(used)))[:SAMPLE_ROWS]
    cosines = (means @ means.T)[np.triu_indices(len(means), 1)]
    return float(np.median(cosines) * rows.shape[1] ** 0.5) if len(cosines) else 0


def _excess_cosines(some: Floats, others: Floats) -> float:
    """Standardise the mean squared cosine, which is 1/d under a random rotation."""
    width = some.shape[1]

    def excess(first: Floats, second: Floats) -> float:
        return float(np.mean((first @ second.T) ** 2)) - 1 / width

    spread = max(2 * excess(some, some) * excess(others, others), 1e-18) ** 0.5 / width
    return excess(some, others) / spread


def _agreement_of_variances(some: Floats, others: Floats) -> float:
    logs = np.log(np.array([some.var(axis=0), others.var(axis=0)], float) + 1e-12)
    first, second = unit_rows(logs - logs.mean(axis=1, keepdims=True))
    return float(first @ second * some.shape[1] ** 0.5)
