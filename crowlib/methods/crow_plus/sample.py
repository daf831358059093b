"""Choose the rows that classes are found in. The prototypes then label all the others."""

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.copies import first_copies

TARGET_ROWS = 4096
TARGET_ROWS_PER_CLASS = 24
MAX_TARGET_ROWS = 32768
SOURCE_ROWS = 2048
SOURCE_ROWS_PER_CLASS = 12


def sample_source(labels: Ints, rng: np.random.Generator) -> Ints:
    """Draw a bounded number of rows from every class."""
    sizes = np.bincount(labels)
    if len(labels) <= SOURCE_ROWS:
        return np.arange(len(labels))
    order = np.lexsort((rng.random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return np.sort(order[rank < max(SOURCE_ROWS // len(sizes), SOURCE_ROWS_PER_CLASS)])


def sample_target(target: Floats, n_classes: int, rng: np.random.Generator) -> Floats:
    """Draw enough rows to find the classes in, and drop the copies among them.

    The copies of one picture would pass for a tight class of their own.
    """
    size = np.clip(TARGET_ROWS_PER_CLASS * n_classes, TARGET_ROWS, MAX_TARGET_ROWS)
    rows = target[np.sort(rng.permutation(len(target))[: max(size, 2 * n_classes)])]
    return rows[np.unique(first_copies(rows))]
