"""A space in which classes differ more than the images of one class do."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from crowlib.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.clustering.graph import links, neighbours, sample_rows
from crowlib.plus.recipe import Recipe

CLOSE_NEIGHBOURS = 5
SOURCE_ROWS = 8192
MIN_ROWS_PER_CLASS = 32


@dataclass(frozen=True)
class Space:
    """A linear map, and a bounded sample of both domains after it.

    Attributes
    ----------
    centre, projection : arrays of shape (d,) and (d, d)
    shift : array of shape (d,)
        What source rows have in common and their target neighbours lack.
    target : array of shape (m, d), unit rows
    classes : array of shape (n_seen, d), unit rows
        The mean of each source class, without the shift.
    """

    centre: Floats
    projection: Floats
    shift: Floats
    target: Floats
    classes: Floats

    def embed(self, features: Floats) -> Floats:
        return unit_rows((features - self.centre) @ self.projection)

    def embed_source(self, features: Floats) -> Floats:
        return unit_rows(self.embed(features) - self.shift)


def fit_space(
    source: Floats,
    labels: Ints,
    target: Floats,
    n_classes: int,
    recipe: Recipe,
    seed: int,
) -> Space:
    """Centre on the target, and damp the directions that vary within a class."""
    rng = np.random.default_rng(seed)
    target = target[sample_rows(len(target), n_classes, rng)]
    sample = _sample_classes(labels, rng)
    source, labels = source[sample], labels[sample]
    # With few classes, much of the mean is the classes themselves and not the domain.
    centre = recipe.centring * n_classes**2 / (n_classes**2 + 1) * target.mean(axis=0)
    source, target = unit_rows(source - centre), unit_rows(target - centre)
    projection = _whitening(source, labels, target, recipe)
    source, target = unit_rows(source @ projection), unit_rows(target @ projection)
    counterparts = neighbours(target, CLOSE_NEIGHBOURS, source).indices
    shares = np.bincount(counterparts, minlength=len(target)) / len(counterparts)
    shift = recipe.offset * (source.mean(axis=0) - shares.astype(np.float32) @ target)
    classes = group_sums(unit_rows(source - shift), labels, int(labels.max()) + 1)
    return Space(centre, projection, shift, target, unit_rows(classes))


def _sample_classes(labels: Ints, rng: np.random.Generator) -> Ints:
    """A bounded number of rows from every class."""
    sizes = np.bincount(labels)
    if len(labels) <= SOURCE_ROWS:
        return np.arange(len(labels))
    order = np.lexsort((rng.random(len(labels)), labels))
    rank = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return np.sort(order[rank < max(SOURCE_ROWS // len(sizes), MIN_ROWS_PER_CLASS)])


def _whitening(source: Floats, labels: Ints, target: Floats, recipe: Recipe) -> Floats:
    """Whiten the scatter within source classes and among close target neighbours."""
    sizes = np.bincount(labels).astype(np.float32)
    means = group_sums(source, labels, len(sizes)) / sizes[:, None]
    close = links(neighbours(target, CLOSE_NEIGHBOURS))
    local = target * close.sum(axis=1)[:, None] - close @ target
    scatter = recipe.source_scatter * _scatter(source - means[labels])
    scatter += recipe.target_scatter * _scatter(local)
    identity = np.eye(len(scatter))
    ridge = recipe.ridge * max(np.trace(scatter), 1)
    factor = cholesky(scatter + ridge * identity)
    return solve_triangular(factor, identity).astype(np.float32)


def _scatter(deviations: Floats) -> Floats:
    """The covariance scaled to trace 1, or zero where nothing varies."""
    product = (deviations.T @ deviations).astype(np.float64)
    return product / max(np.trace(product), 1e-3)
