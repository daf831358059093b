"""Find the classes that are new in a batch, given all the images labelled so far."""

import numpy as np

from crowlib.clustering.graph import neighbours
from crowlib.clustering.ward import components, ward_merges
from crowlib.core.arrays import Bools, Floats, Ints, group_sums, nearest, unit_rows
from crowlib.methods.crow_plus.fragments import smooth
from crowlib.methods.fitting import fit_method
from crowlib.methods.settings import Settings

MAX_ROWS = 8192  # Classes are found in a sample of the batch.
LEAST_CLASS = 3  # Fewer pictures make no new class.
FRAGMENT_ROWS, NEIGHBOURS = 6, 5
APART = 0.6  # A group is apart if this share of its images' neighbours are new too.
# With a smaller share of the batch among the earlier images, it is of another domain.
LEAST_MINGLED = 0.2
# A group is like no class if its best cosine to one is under this share of the usual, or,
# where nothing shows what is usual, under the second number.
UNLIKE, UNLIKE_ANYWHERE = 0.7, 0.35
SAME_CLASS = 0.5  # The mean cosine between the fragments of one new class.


def find_newcomers(
    features: Floats,
    points: Floats,
    earlier: Floats,
    earlier_points: Floats,
    codes: Ints,
) -> Ints:
    """Number the new classes from 0, largest first, and give -1 to every other row.

    Parameters
    ----------
    features, points : the batch's distinct rows, raw and in the classifier's space
    earlier, earlier_points, codes : the same for the labelled images, and their classes
    """
    if len(points) < LEAST_CLASS:
        return np.full(len(points), -1)
    sample = np.random.default_rng(0).permutation(len(points))[:MAX_ROWS]
    rows = points[sample]
    classes = unit_rows(group_sums(earlier_points, codes, codes.max() + 1))
    found = neighbours(np.vstack([earlier_points, rows]), NEIGHBOURS + 1, rows).indices
    are_new = found.reshape(len(rows), -1)[:, 1:] >= len(earlier_points)
    merges = ward_merges(smooth(rows, 2, 1))
    groups = components(merges[: len(rows) - 1 - len(rows) // FRAGMENT_ROWS], len(rows))
    means, matches, apart = _describe(rows, groups, classes, are_new)
    if 1 - apart[groups].mean() >= LEAST_MINGLED:
        usual = np.quantile(matches[~apart], 0.75)
        numbers = _join(means, apart & (matches < UNLIKE * usual))
    else:  # All of it is apart, so the classes must be matched across the gap.
        fit = fit_method(
            "crow-plus",
            earlier,
            codes,
            features[sample],
            n_classes=None,
            seed=0,
            settings=Settings(),
        )
        numbers = _join(means, apart)  # For a batch in which nothing is known.
        if (fit.labels < len(classes)).any():
            used, groups = np.unique(fit.labels, return_inverse=True)
            means, matches, apart = _describe(rows, groups, classes, are_new)
            new = apart & ((used >= len(classes)) | (matches < UNLIKE_ANYWHERE))
            numbers = np.where(new, np.arange(len(means)), -1)
    result = numbers[nearest(points, means)]
    result[sample] = numbers[groups]
    return _ranked(result)


def _describe(
    rows: Floats, groups: Ints, classes: Floats, are_new: Bools
) -> tuple[Floats, Floats, Bools]:
    """Return each group's mean, its best cosine to a class, and whether it is apart."""
    sizes = np.bincount(groups)
    means = unit_rows(group_sums(rows, groups, len(sizes)))
    # A small group cannot fill all its members' neighbours with its own images.
    counted = np.arange(are_new.shape[1]) < np.maximum(sizes[groups, None] - 1, 1)
    shares = np.bincount(groups, (are_new & counted).sum(axis=1) / counted.sum(axis=1))
    return means, (means @ classes.T).max(axis=1), shares / sizes >= APART


def _join(means: Floats, new: Bools) -> Ints:
    """Gather the new fragments into numbered classes, and give -1 to the others."""
    from sklearn.cluster import AgglomerativeClustering

    numbers = np.where(new, 0, -1)
    if new.sum() > 1:
        numbers[new] = AgglomerativeClustering(
            None,
            metric="precomputed",
            linkage="average",
            distance_threshold=1 - SAME_CLASS,
        ).fit_predict(1 - means[new] @ means[new].T)
    return numbers


def _ranked(numbers: Ints) -> Ints:
    sizes = np.bincount(numbers[numbers >= 0])
    kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= LEAST_CLASS)]
    ranks = np.full(len(sizes) + 1, -1)
    ranks[kept] = np.arange(len(kept))
    return ranks[numbers]
