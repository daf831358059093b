"""A space in which classes differ more than the images of one class do."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import laplacian

from crowlib.clustering.graph import links, neighbours
from crowlib.core.arrays import Floats, Ints, group_means, nearest_other, unit_rows
from crowlib.methods.crow_plus.dominance import condense_dominant_class, measure_scale
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.sample import sample_source, sample_target

CLOSE_NEIGHBOURS = 5
RIDGE = 0.2


@dataclass(frozen=True)
class Space:
    """A linear map, and a sample of both domains after it, as unit rows.

    Attributes
    ----------
    centre, projection : arrays of shape (d,) and (d, d)
    stretch, shift : a number, and an array of shape (d,)
        They carry mapped source rows on to the target's images of the known classes.
    target : array of shape (m, d)
    source, labels : arrays of shape (n, d) and (n,)
    classes : array of shape (n_seen, d)
        The mean of each source class.
    """

    centre: Floats
    projection: Floats
    stretch: float
    shift: Floats
    target: Floats
    source: Floats
    labels: Ints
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
    """Centre on the target, whiten, flatten the families, and align the source."""
    rng = np.random.default_rng(seed)
    sample = sample_source(labels, rng)
    source, labels = source[sample], labels[sample]
    target = sample_target(target, n_classes, rng)
    scale = measure_scale(source, labels)
    if 1 < n_classes <= len(condensed := condense_dominant_class(target, scale)):
        target = condensed
    centre = domain_centre(scale.means, target, n_classes)
    source, target = unit_rows(source - centre), unit_rows(target - centre)
    # The target's own statistics count as far as its rows outnumber its dimensions.
    trust = len(target) / sum(target.shape) * (n_classes > 1)
    projection = np.eye(len(centre), dtype=np.float32)
    if recipe.whitening:
        scatter = class_scatter(source, labels)
        scatter += recipe.neighbour_weight * trust * neighbour_scatter(target)
        projection = whitening(scatter, len(target))
    power = recipe.flattening * family_likeness(group_means(source, labels))
    whitened = unit_rows(target @ projection)
    projection @= flattening(whitened, power, recipe.noise_variance, trust)
    source, target = unit_rows(source @ projection), unit_rows(target @ projection)
    means = group_means(source, labels)
    stretch, shift = 1.0, np.zeros_like(centre)
    # One class alone cannot show which part of it is the domain.
    if recipe.alignment and min(len(means), n_classes) > 1:
        stretch, shift = align(means, target, n_classes)
    source, classes = (unit_rows(stretch * rows + shift) for rows in (source, means))
    return Space(centre, projection, stretch, shift, target, source, labels, classes)


def domain_centre(means: Floats, target: Floats, n_classes: int) -> Floats:
    """Estimate what the target's rows share because of their domain.

    That is their mean. With few classes, though, much of a mean is the classes
    themselves, so the target's leans on the source's, and the source's on the origin.
    """
    fallback = (1 - 1 / len(means) ** 2) * means.mean(axis=0)
    return fallback + (1 - 1 / int(n_classes) ** 2) * (target.mean(axis=0) - fallback)


def class_scatter(rows: Floats, labels: Ints) -> Floats:
    """Return the scatter of rows about their class means, scaled to trace 1."""
    deviations = rows - group_means(rows, labels)[labels]
    return _unit_trace(deviations.T @ deviations)


def neighbour_scatter(rows: Floats) -> Floats:
    """Return the scatter of the differences between neighbours, scaled to trace 1."""
    graph = links(neighbours(rows, CLOSE_NEIGHBOURS))
    return _unit_trace(rows.T @ (laplacian(graph + graph.T) @ rows))


def whitening(scatter: Floats, n_rows: int) -> Floats:
    """Return a matrix that shrinks each direction by the scatter along it."""
    variances, directions = np.linalg.eigh(_unit_trace(scatter))
    ridge = RIDGE / len(scatter) + RIDGE / n_rows
    return directions / np.sqrt(variances.clip(0) + ridge)


def family_likeness(means: Floats) -> float:
    """Return the share of a class that its closest relative explains, from 0 to 1."""
    return (
        float(nearest_other(unit_rows(means - means.mean(axis=0))).clip(0).mean()) ** 2
    )


def flattening(rows: Floats, power: float, noise: float, trust: float) -> Floats:
    """Return a matrix that shrinks the strongest directions, and the weakest.

    The strongest part families of classes, and drown the differences within a family.
    The weakest hold mostly noise, and get a Wiener filter.
    """
    variances, directions = np.linalg.eigh(rows.shape[1] * _unit_trace(rows.T @ rows))
    variances = variances.clip(1e-6)
    scales = (1 + variances) ** -power * np.sqrt(variances / (variances + noise))
    return directions * scales**trust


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


def _unit_trace(scatter: Floats) -> Floats:
    return scatter / max(np.trace(scatter), 1e-3)  # Rounding is not to be magnified.
