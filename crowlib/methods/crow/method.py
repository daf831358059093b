"""CROW's steps, chained in memory."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from crowlib.classifier import Classifier
from crowlib.methods.base import Domain, Method, Result, Task
from crowlib.methods.crow.finetune import finetune
from crowlib.methods.crow.matching import (
    count_cooccurrence,
    join_prototypes,
    match_prototypes,
)
from crowlib.methods.crow.prototypes import cluster_target, train_prototypes


def predict(
    head: Classifier,
    tail: Mapping[str, Any],
    target: Domain,
    new_tail: Callable[[], Any] | None,
) -> Result:
    """Label the target with what `finetune` returned."""
    features = target.features
    if tail:
        from crowlib.methods.crow.blocks import tuned_features

        features = tuned_features(tail, target, new_tail)
    head = head.ranked(features)
    return Result(*head.label(features), classifier=head, tail=tail)


class Crow(Method):
    def fit(self, task: Task) -> Result:
        source, settings = task.source.features, task.settings
        scale, seed = settings.logit_scale, task.seed
        clusters = cluster_target(
            task.target.features,
            task.n_classes,
            settings.clustering,
            scale=scale,
            seed=seed,
            device=task.device,
        )
        seen = train_prototypes(
            source, task.labels, task.n_seen, scale=scale, seed=seed
        )
        counts = count_cooccurrence(
            source, task.labels, task.n_seen, clusters.prototypes, task.device
        )
        matches = match_prototypes(counts, threshold=settings.matching.threshold)
        head = join_prototypes(seen, clusters.prototypes, matches, scale)
        result = predict(*finetune(head, task), task.target, task.new_tail)
        arrays = {"clusters": clusters.assignments, **matches.arrays()}
        return replace(result, arrays=arrays)
