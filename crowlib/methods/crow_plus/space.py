"""A space in which classes differ more than the images of one class do."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from crowlib.clustering.graph import links, mutual_graph, neighbours, smooth
from crowlib.core.arrays import Floats, Ints, group_means, nearest_other, unit_rows
from crowlib.methods.crow_plus.recipe import Recipe


@dataclass(frozen=True)
class Space:
    """A linear map, and both domains after it, as unit rows.

    Attributes
    ----------
    centre, projection : arrays of shape (d,) and (d, k)
    stretch, shift : a number, and an array of shape (k,)
        They carry mapped source rows on to the target's images of the known classes.
    target : array of shape (m, k)
    source, labels : arrays of shape (n, k) and (n,)
    classes : array of shape (n_seen, k)
        The mean of each source class.
    graph : symmetric array of shape (m + n, m + n)
        It links each row, the target's first, to its nearest target rows.
    smoothed : array of shape (m, k)
        The target after smoothing both domains over the graph.
    several : whether the target shows more than one class
    """

    centre: Floats
    projection: Floats
    stretch: float
    shift: Floats
    target: Floats
    source: Floats
    labels: Ints
    classes: Floats
    graph: sparse.csr_array
    smoothed: Floats
    several: bool

    def embed(self, features: Floats) -> Floats:
        return unit_rows((features - self.centre) @ self.projection)

    def embed_source(self, features: Floats) -> Floats:
        return unit_rows(self.stretch * self.embed(features) + self.shift)


def fit_space(source: Floats, labels: Ints, target: Floats, recipe: Recipe) -> Space:
    """Centre, whiten, flatten, align the source, and link the neighbours."""
    # The mean of a target that shows one class is that class, and not the domain's style.
    thinned = target[:: len(target) // recipe.weighed_rows + 1]
    weights = balance(thinned, recipe)
    several = variety(source, labels, thinned, weights, recipe) > recipe.least_variety
    if several:
        mean = target.mean(axis=0) + weights @ thinned - thinned.mean(axis=0)
        centre = len(target) / (len(target) + 1) * mean
    else:
        means = group_means(source, labels)
        centre = (1 - 1 / len(means) ** 2) * means.mean(axis=0)
    source, target = unit_rows(source - centre), unit_rows(target - centre)
    # Neighbourhoods are to be smaller than classes, of which half may be new.
    most = max(len(target) / (4 * (labels.max(initial=0) + 1)), 2)
    k = min(recipe.neighbour_rate * len(target) ** 0.5, most, recipe.neighbours)
    k = max(round(k), 1)
    projection = _projection(source, labels, target, k, several, recipe)
    source, target = unit_rows(source @ projection), unit_rows(target @ projection)
    stretch, shift, means = 1.0, 0 * target[0], group_means(source, labels)
    if len(means) and several:
        stretch, shift = align(means, target, k, recipe)
    source, classes = (unit_rows(stretch * rows + shift) for rows in (source, means))
    across = links(neighbours(target, k, source)) / 2
    within = mutual_graph(target, k, recipe.one_sided)
    graph = sparse.block_array([[within, across.T], [across, None]], format="csr")
    smoothed = smooth(graph, np.vstack([target, source]), recipe.smoothing)
    rows = target, source, labels, classes, graph, unit_rows(smoothed[: len(target)])
    return Space(centre, projection, stretch, shift, *rows, several)


def balance(rows: Floats, recipe: Recipe) -> Floats:
    """Weigh each row less the more rows lie close to it.

    The plain mean would lie inside a dominant class, and magnify its variations.
    """
    cosines = rows @ rows.T
    close = (cosines >= np.quantile(cosines, 1 - recipe.close_share)).mean(axis=1)
    weights = 1 / (close + recipe.close_floor)
    return (weights / weights.sum()).astype(np.float32)


def variety(
    source: Floats, labels: Ints, target: Floats, weights: Floats, recipe: Recipe
) -> float:
    """Return about 1 if the target's classes vary as the source's do, and 0 for one.

    The target's variance beyond that within a source class counts as far as it looks like
    that between classes: if it lies where the known classes differ, or along one axis.
    """
    means = group_means(source, labels)
    if not len(source) or len(target) == 1:
        return float(not len(source))
    within = ((source - means[labels]) ** 2).sum() / max(len(source) - len(means), 1)
    between = max(means.var(axis=0, ddof=1).sum() if len(means) > 1 else within, 1e-6)
    spread = target - weights @ target
    spread *= np.sqrt(weights / (1 - weights @ weights))[:, None]
    excess = max((spread**2).sum() - within, 0) / between
    axes = (means - means.mean(axis=0)).T
    along = ((spread @ axes) ** 2).sum() / max((source @ axes).var(axis=0).sum(), 1e-12)
    strongest = randomized_svd(spread, 1, random_state=0)[1][0] ** 2 / between
    return float(excess * max(along, strongest, recipe.diffuse_weight * excess))


def _projection(
    source: Floats, labels: Ints, target: Floats, k: int, several: bool, recipe: Recipe
) -> Floats:
    (n, width), means = target.shape, group_means(source, labels)
    # The target's own statistics count as far as its rows outnumber its dimensions.
    trust = several * n / (n + width)
    rough = target - smooth(mutual_graph(target, k, recipe.one_sided), target, 1)
    scatter = _scatter(source - means[labels])
    scatter += recipe.neighbour_weight * trust * _scatter(rough)
    projection = whitening(scatter, recipe.ridge * (1 / width + 2 / n))
    power = recipe.flattening * family_likeness(means)
    axes, scales = flattening(unit_rows(target @ projection), power, recipe.noise)
    # Only many rows can show that the weakest directions are empty.
    kept = recipe.dimensions if several * n > recipe.dimensions else width
    return (projection @ (axes * scales**trust)[:, -kept:]).astype(np.float32)


def whitening(scatter: Floats, ridge: float) -> Floats:
    """Return a matrix that shrinks each direction by its share of the scatter."""
    variances, directions = np.linalg.eigh(scatter / max(np.trace(scatter), 1e-3))
    return directions / np.sqrt(variances.clip(0) + ridge)


def family_likeness(means: Floats) -> float:
    """Return the share of a class that its closest relative explains, from 0 to 1."""
    if len(means) < 2:
        return 0
    closest = nearest_other(unit_rows(means - means.mean(axis=0)))
    return float(closest.clip(0).mean()) ** 2


def flattening(rows: Floats, power: float, noise: float) -> tuple[Floats, Floats]:
    """Return the principal axes, weakest first, and scales that shrink both extremes.

    The strongest part families of classes, and drown the differences within a family.
    The weakest hold mostly noise, and get a Wiener filter.
    """
    variances, axes = np.linalg.eigh(rows.shape[1] * _scatter(rows))
    variances = variances.clip(1e-6)
    return axes, (1 + variances) ** -power * np.sqrt(variances / (variances + noise))


def align(
    means: Floats, target: Floats, k: int, recipe: Recipe
) -> tuple[float, Floats]:
    """Replace what the known classes share by what their target counterparts share.

    The target's own mean would not do, since it includes the novel classes. The
    counterparts, up to ``k`` rows for each, are found by how the classes differ: across
    a wide gap, what they share would lead them all to the same rows. A class counts
    as far as its counterparts are more like it than chance, since the target may lack it.
    """
    k = int(np.clip(len(target) // (8 * len(means)), 1, k))
    closest = neighbours(target, k, unit_rows(means - means.mean(axis=0)))
    evidence = (closest.sum(axis=1) / k - chance(target, recipe)).clip(0) ** 2
    total = evidence.sum() + recipe.least_evidence
    weights = (evidence + recipe.least_evidence / len(means)) / total
    shared, found = weights @ means, evidence @ (links(closest) @ target) / (k * total)
    # Rows have length 1, so the more they share, the less is left to differ in.
    room = np.maximum([1 - found @ found, 1 - shared @ shared], 1e-3)
    stretch = float(np.sqrt(room[0] / room[1]))
    # One class alone cannot show which part of it is the domain.
    sure = min(2 * (1 - float(weights @ weights)), 1)
    return stretch**sure, sure * (found - stretch * shared)


def chance(rows: Floats, recipe: Recipe) -> float:
    """Return a cosine that unrelated rows of this width seldom pass."""
    return recipe.chance_deviations / rows.shape[1] ** 0.5


def _scatter(rows: Floats) -> Floats:
    scatter = rows.T @ rows
    return scatter / max(np.trace(scatter), 1e-3)  # Rounding is not to be magnified.
