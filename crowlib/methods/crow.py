"""CROW: cluster, match, fine-tune (Wen & Brbic, ICML 2024).

The workflow runs these steps as separate rules; `Crow` chains them in memory.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowlib.arrays import Floats, Ints
from crowlib.classifier import Classifier
from crowlib.clustering.kmeans import choose_backend, kmeans
from crowlib.device import Device
from crowlib.finetune import finetune_head
from crowlib.matching import Matches, count_cooccurrence, match_prototypes
from crowlib.methods.base import Domain, Method, Result, Task
from crowlib.prototypes import train_prototypes
from crowlib.settings import Clustering


@dataclass(frozen=True)
class Clusters:
    """Each target row's cluster, a prototype per cluster, and the library that ran."""

    assignments: Ints
    prototypes: Floats
    backend: str


def cluster_target(
    target: Floats,
    n_classes: int,
    settings: Clustering,
    *,
    scale: float,
    seed: int,
    device: Device,
) -> Clusters:
    """Cluster the target, and train a head on the clusters to get its prototypes."""
    if settings.algorithm == "leiden":
        from crowlib.clustering.graph import leiden

        backend, clusters = "igraph", leiden(target, n_classes, seed=seed)
    else:
        backend = choose_backend(settings.backend, device)
        clusters = kmeans(
            target, n_classes, seed=seed, restarts=settings.restarts, backend=backend
        )
    n_clusters = int(clusters.max()) + 1
    prototypes = train_prototypes(target, clusters, n_clusters, scale=scale, seed=seed)
    return Clusters(clusters, prototypes, backend)


def join_prototypes(
    seen: Floats, target: Floats, matches: Matches, scale: float
) -> Classifier:
    """W: the seen prototypes, then the target prototypes that no class matched."""
    prototypes = np.concatenate([seen, target[matches.novel]])
    return Classifier(prototypes, np.arange(len(prototypes)), len(seen), scale)


def finetune(head: Classifier, task: Task) -> tuple[Classifier, Mapping[str, Any]]:
    """Train to the depth of ``finetune.train``; return the head and the tail's weights.

    The second value is empty unless blocks were trained.
    """
    settings = task.settings.finetune
    if settings.train == "blocks":
        from crowlib.blocks import finetune_blocks

        return finetune_blocks(head, task)
    if settings.train == "head":
        source, target = task.source.features, task.target.features
        head = finetune_head(
            head, source, task.labels, target, settings, seed=task.seed
        )
    return head, {}


def predict(
    head: Classifier,
    tail: Mapping[str, Any],
    target: Domain,
    new_tail: Callable[[], Any] | None,
) -> Result:
    """Label the target with what `finetune` returned."""
    features = target.features
    if tail:
        from crowlib.blocks import tuned_features

        features = tuned_features(tail, target, new_tail)
    head = head.ranked(features)
    return Result(*head.label(features), classifier=None if tail else head)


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
        arrays = {"clusters": clusters.assignments, **vars(matches)}
        return Result(result.labels, result.confidence, result.classifier, arrays)
