"""crow-plus: whiten, cut into fragments, merge them around the known classes, refine."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, nearest, row_blocks, unit_rows
from crowlib.methods.base import Method, Result, Task
from crowlib.methods.crow.matching import Matches
from crowlib.methods.crow_plus.hierarchy import build_hierarchy
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.rediscovery import rediscover
from crowlib.methods.crow_plus.refine import build_classifier, refine
from crowlib.methods.crow_plus.regroup import choose_clusters
from crowlib.methods.crow_plus.space import Space


class CrowPlus(Method):
    recipe = Recipe()

    def fit(self, task: Task) -> Result:
        source, target, recipe = task.source.features, task.target.features, self.recipe
        space, fragments, tree = build_hierarchy(
            source, task.labels, target, task.n_classes, recipe, task.seed
        )
        codes = choose_clusters(fragments, tree, recipe.uneven)[fragments.of_rows]
        codes = refine(space, fragments, codes, recipe.refinement)
        classifier = build_classifier(space, fragments, codes).ranked(target)
        labels, confidence = classifier.label(target)
        used, clusters = np.unique(labels, return_inverse=True)
        sums = group_sums(classifier.prototypes, classifier.owners, classifier.n_codes)
        arrays = {
            "clusters": clusters,
            "rediscovered": rediscover(space, fragments, tree, recipe),
            **_matches(space, task, unit_rows(sums[used]), used).arrays(),
        }
        return Result(labels, confidence, classifier, arrays)


def _matches(space: Space, task: Task, means: Floats, codes: Ints) -> Matches:
    """Count each class's source rows by their nearest cluster, for the report."""
    matches = codes[:, None] == np.arange(task.n_seen)
    counts = np.zeros(matches.shape, np.int64)
    for block in row_blocks(len(task.source)):
        closest = nearest(space.embed_source(task.source.features[block]), means)
        np.add.at(counts, (closest, task.labels[block]), 1)
    return Matches(counts, counts / counts.sum(axis=0), matches)
