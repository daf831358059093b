"""Choose the rows that classes are found in. The prototypes then label all the others."""

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.copies import first_copies
from crowlib.methods.crow_plus.recipe import RECIPE, Recipe


def source_parts(labels: Ints, rng: np.random.Generator, recipe: Recipe) -> list[Ints]:
    """Deal the rows into parts of bounded size. The first has rows of every class."""
    if len(labels) <= recipe.source_rows:
        return [np.arange(len(labels))]
    sizes = np.bincount(labels)
    order = np.lexsort((rng.random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    parts = rank // max(recipe.source_rows // len(sizes), recipe.source_rows_per_class)
    dealt = order[np.lexsort((order, parts))]
    return np.split(dealt, np.cumsum(np.bincount(parts))[:-1])


def sample_source(
    labels: Ints, rng: np.random.Generator, recipe: Recipe = RECIPE
) -> Ints:
    """Draw a bounded number of rows from every class."""
    return source_parts(labels, rng, recipe)[0]


def sample_size(n_classes: int, recipe: Recipe = RECIPE) -> int:
    """Say how many target rows it takes to find this many classes."""
    wanted = min(recipe.rows_per_class * n_classes, recipe.most_target_rows)
    return max(wanted, recipe.target_rows, 2 * n_classes)


def sample_target(target: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Draw rows, and drop the copies, which would pass for a tight class of their own."""
    rows = target[np.sort(rng.permutation(len(target))[:size])]
    return rows[np.unique(first_copies(rows))]
