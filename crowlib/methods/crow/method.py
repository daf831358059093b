"""CROW's steps, chained in memory."""

from collections.abc import Callable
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
from crowlib.methods.crow.tuned import Tuned


def match_and_join(task: Task) -> tuple[Classifier, dict[str, Any]]:
    """Take steps 1 and 2. Return W, and the clusters and matrices that led to it."""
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
    seen = train_prototypes(source, task.labels, task.n_seen, scale=scale, seed=seed)
    counts = count_cooccurrence(
        source, task.labels, task.n_seen, clusters.prototypes, task.device
    )
    matches = match_prototypes(counts, **settings.matching.model_dump())
    head = join_prototypes(seen, clusters.prototypes, matches, scale)
    return head, {"clusters": clusters.assignments, **matches.arrays()}


def predict(tuned: Tuned, target: Domain, new_tail: Callable[[], Any] | None) -> Result:
    """Label the target with what `finetune` returned."""
    features = target.features
    if tuned.tail:
        from crowlib.methods.crow.blocks import tuned_features

        features = tuned_features(tuned.tail, target, new_tail)
    head = tuned.head.ranked(features)
    return Result(
        *head.label(features), classifier=head, tail=tuned.tail, losses=tuned.losses
    )


class Crow(Method):
    def fit(self, task: Task) -> Result:
        head, arrays = match_and_join(task)
        result = predict(finetune(head, task), task.target, task.new_tail)
        return replace(result, arrays=arrays)
