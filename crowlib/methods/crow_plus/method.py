"""crow-plus as a method of the workflow."""

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, nearest, row_blocks, unit_rows
from crowlib.methods.base import Method, Result, Task
from crowlib.methods.crow.matching import Matches
from crowlib.methods.crow_plus.discovery import Discovery, discover


class CrowPlus(Method):
    def fit(self, task: Task) -> Result:
        source, target = task.source.features, task.target.features
        found = discover(
            source, task.labels, target, n_classes=task.n_classes, seed=task.seed
        )
        return as_result(found, source, task.labels)


def as_result(found: Discovery, source: Floats, labels: Ints) -> Result:
    """Add the arrays that CROW has too: source rows counted by their nearest cluster."""
    classifier = found.classifier
    used, clusters = np.unique(found.labels, return_inverse=True)
    sums = group_sums(classifier.prototypes, classifier.owners, classifier.n_codes)
    matches = used[:, None] == np.arange(classifier.n_seen)
    counts = np.zeros(matches.shape, np.int64)
    for block in row_blocks(len(source)):
        closest = nearest(
            found.space.embed_source(source[block]), unit_rows(sums[used])
        )
        np.add.at(counts, (closest, labels[block]), 1)
    arrays = Matches(counts, counts / counts.sum(axis=0), matches).arrays()
    return Result(
        found.labels, found.confidence, classifier, {"clusters": clusters, **arrays}
    )
