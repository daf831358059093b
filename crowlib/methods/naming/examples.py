"""Find in the target what a class's name stands for, so that it can serve as an example.

A text's embedding lies far from every image's, and crow-plus scores 13 points less on
the grocery products if it is given as it is. The mean of the images that the name suits
best does well: it need not cover the class, which crow-plus grows from it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from crowlib.clustering.graph import neighbours
from crowlib.core.arrays import Bools, Floats, Ints, unit_rows
from crowlib.core.vocabulary import Vocabulary
from crowlib.methods.crow_plus.fragments import MAX_NEIGHBOURS
from crowlib.methods.crow_plus.sample import sample_target
from crowlib.methods.grouping import unlabelled_space
from crowlib.methods.naming.suggestions import discounted

CLASSES_PER_NAME = 2  # A first guess, which only sizes the neighbourhoods.
CORE_SHARE = 1 / 4  # Of an average class, the part that is taken for its example.
# An image counts less for a name by this share of its score for the best name.
RIVALRY, TEMPERATURE = 0.5, 0.2
# A name is absent if its images prefer it to a generic word by under this share of the
# usual lead.
LEAST_LEAD = 0.25


@dataclass(frozen=True)
class Examples:
    """A unit row for each name, and whether any image suited the name."""

    rows: Floats
    found: Bools


def examples_from_names(names: Vocabulary, target: Floats, seed: int) -> Examples:
    """Stand in for a source. A name that suits no image gets a row that is like none."""
    n_classes = CLASSES_PER_NAME * len(names.names)
    rows = sample_target(target, n_classes, np.random.default_rng(seed))
    cosines = smoothed(rows @ (names.embeddings - names.generic).T, rows, n_classes)
    cores = best_rows(discounted(cosines), n_classes)
    leads = np.take_along_axis(cosines, cores, axis=0).mean(axis=0)
    found = leads > max(LEAST_LEAD * np.quantile(leads, 0.75), 0)
    means = np.where(found[:, None], rows[cores].mean(axis=0), names.embeddings)
    return Examples(unit_rows(means), found)


def smoothed(scores: Floats, rows: Floats, n_classes: int) -> Floats:
    """Average each row's scores with its neighbours', which mostly show the same thing."""
    size = len(rows) / n_classes
    if not (k := int(min(2 * size**0.5, size / 2, MAX_NEIGHBOURS))):
        return scores
    closest = neighbours(unlabelled_space(rows).target, k).indices.reshape(len(rows), k)
    return (scores + sum(scores[column] for column in closest.T)) / (k + 1)


def best_rows(scores: Floats, n_classes: int) -> Ints:
    """List the rows that each column suits best, in an array of shape (k, n_columns)."""
    best = TEMPERATURE * logsumexp(scores / TEMPERATURE, axis=1, keepdims=True)
    k = max(int(CORE_SHARE * len(scores) / n_classes), 2)
    return np.argsort(RIVALRY * best - scores, axis=0, kind="stable")[:k]
