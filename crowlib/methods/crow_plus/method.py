"""crow-plus: whiten, cluster, let known classes claim clusters, and average prototypes."""

import numpy as np

from crowlib.classifier import Classifier
from crowlib.core.arrays import (
    Bools,
    Floats,
    Ints,
    group_sums,
    nearest,
    row_blocks,
    unit_rows,
)
from crowlib.methods.base import Method, Result, Task
from crowlib.methods.crow.matching import Matches
from crowlib.methods.crow_plus.claims import claim_clusters
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.regroup import choose_clusters
from crowlib.methods.crow_plus.space import Space, fit_space
from crowlib.methods.crow_plus.tree import grow_tree

# At this scale the mean confidence is close to the accuracy. Labels do not depend on it.
LOGIT_SCALE = 10.0


class CrowPlus(Method):
    recipe = Recipe()

    def fit(self, task: Task) -> Result:
        source, target = task.source.features, task.target.features
        recipe, n_classes = self.recipe, task.n_classes
        space = fit_space(source, task.labels, target, n_classes, recipe, task.seed)
        tree = grow_tree(space, n_classes, recipe, task.seed)
        clusters = choose_clusters(space.target, tree, n_classes, recipe.uneven)
        means = unit_rows(group_sums(space.target, clusters, int(clusters.max()) + 1))
        claims = claim_clusters(means @ space.classes.T, recipe)
        classifier = _classifier(space, clusters, claims, recipe).ranked(target)
        labels, confidence = classifier.label(target)
        assignments = [
            nearest(space.embed(target[b]), means) for b in row_blocks(len(target))
        ]
        arrays = {
            "clusters": np.concatenate(assignments),
            **_matches(space, source, task.labels, means, claims).arrays(),
        }
        return Result(labels, confidence, classifier, arrays)


def _classifier(
    space: Space, clusters: Ints, claims: Bools, recipe: Recipe
) -> Classifier:
    """One prototype per class: the mean of its target rows, joined by its source mean."""
    n_clusters, n_seen = claims.shape
    among_claimants = np.where(
        claims[clusters], space.target @ space.classes.T, -np.inf
    )
    known = claims[clusters].any(axis=1)
    codes = np.where(known, among_claimants.argmax(axis=1), n_seen + clusters)
    prototypes = unit_rows(group_sums(space.target, codes, n_seen + n_clusters))
    prototypes[:n_seen] += recipe.source_weight * space.classes
    # A class that the target lacks keeps its source mean, for images that come later.
    owners = np.union1d(codes, np.arange(n_seen))
    return Classifier(
        unit_rows(prototypes[owners]),
        owners,
        n_seen,
        LOGIT_SCALE,
        space.centre,
        space.projection,
    )


def _matches(
    space: Space, source: Floats, labels: Ints, means: Floats, claims: Bools
) -> Matches:
    """The claims, beside the count and share of each class's rows nearest each cluster."""
    counts = np.zeros(claims.shape, np.int64)
    for block in row_blocks(len(source)):
        closest = nearest(space.embed_source(source[block]), means)
        np.add.at(counts, (closest, labels[block]), 1)
    return Matches(counts, counts / counts.sum(axis=0), claims)
