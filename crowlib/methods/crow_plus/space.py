"""A space in which classes differ more than the images of one class do."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from crowlib.clustering.graph import neighbours, sample_rows
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow_plus.recipe import Recipe

SOURCE_ROWS = 8192
MIN_ROWS_PER_CLASS = 32
# Whitening halves the variance along a direction that holds this share of the scatter.
RIDGE = 1 / 128


@dataclass(frozen=True)
class Space:
    """A linear map, and a bounded sample of both domains after it.

    Attributes
    ----------
    centre, projection : arrays of shape (d,) and (d, d)
    stretch, shift : a number, and an array of shape (d,)
        They carry mapped source rows on to the target's images of the known classes.
    target : array of shape (m, d), unit rows
    classes : array of shape (n_seen, d), unit rows
        The mean of each source class, carried there.
    """

    centre: Floats
    projection: Floats
    stretch: float
    shift: Floats
    target: Floats
    classes: Floats

    def embed(self, features: Floats) -> Floats:
        return unit_rows((features - self.centre) @ self.projection)

    def embed_source(self, features: Floats) -> Floats:
        return unit_rows(self.stretch * self.embed(features) + self.shift)


def fit_space(
    source: Floats,
    labels: Ints,
    target: Floats,
    n_classes: int,
    recipe: Recipe,
    seed: int,
) -> Space:
    """Centre on the target, damp what varies within a class, and align the source."""
    rng = np.random.default_rng(seed)
    target = target[sample_rows(len(target), n_classes, rng)]
    sample = _sample_classes(labels, rng)
    source, labels = source[sample], labels[sample]
    # With few classes, much of the mean is the classes themselves and not the domain.
    centre = recipe.centring * n_classes**2 / (n_classes**2 + 1) * target.mean(axis=0)
    source = unit_rows(source - centre)
    deviations = source - _class_means(source, labels)[labels]
    projection = whitening(recipe.whitening * deviations)
    target = unit_rows((target - centre) @ projection)
    means = _class_means(unit_rows(source @ projection), labels)
    stretch, shift = 1.0, np.zeros_like(centre)
    # One class alone cannot show which part of it is the domain.
    if recipe.alignment and len(means) > 1:
        stretch, shift = align(means, target, n_classes)
    classes = unit_rows(stretch * means + shift)
    return Space(centre, projection, stretch, shift, target, classes)


def whitening(deviations: Floats) -> Floats:
    """A matrix that shrinks each direction by how much the rows deviate along it."""
    scatter = (deviations.T @ deviations).astype(np.float64)
    scatter /= max(np.trace(scatter), 1e-3)  # Rounding errors are not to be magnified.
    identity = np.eye(len(scatter))
    factor = cholesky(scatter + RIDGE * identity)
    return solve_triangular(factor, identity).astype(np.float32)


def align(means: Floats, target: Floats, n_classes: int) -> tuple[float, Floats]:
    """Replace what the known classes share by what their target counterparts share.

    The target's own mean would not do, since it includes the novel classes. The
    counterparts, a quarter of an average class for each, are found by how the classes
    differ: across a wide gap, what they share would lead them all to the same rows.
    """
    shared = means.mean(axis=0)
    k = max(len(target) // (4 * n_classes), 1)
    counterparts = neighbours(target, k, unit_rows(means - shared)).indices
    found = target[counterparts].mean(axis=0)
    # Rows have length 1, so the more they share, the less is left to differ in.
    room = np.maximum([1 - found @ found, 1 - shared @ shared], 1e-3)
    stretch = float(np.sqrt(room[0] / room[1]))
    return stretch, found - stretch * shared


def _class_means(rows: Floats, labels: Ints) -> Floats:
    sizes = np.bincount(labels).astype(np.float32)
    return group_sums(rows, labels, len(sizes)) / sizes[:, None]


def _sample_classes(labels: Ints, rng: np.random.Generator) -> Ints:
    """A bounded number of rows from every class."""
    sizes = np.bincount(labels)
    if len(labels) <= SOURCE_ROWS:
        return np.arange(len(labels))
    order = np.lexsort((rng.random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return np.sort(order[rank < max(SOURCE_ROWS // len(sizes), MIN_ROWS_PER_CLASS)])
