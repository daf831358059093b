"""From rejected images to novel classes (Wen & Brbic 2024, appendix A.2)."""

import numpy as np

from crowlib.classifier import Classifier
from crowlib.clustering.kmeans import choose_backend, kmeans
from crowlib.core.arrays import Bools, Floats, Ints, group_sums, unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods.base import Result, Task

# Turns cosines to cluster centres into a confidence.
CONFIDENCE_SCALE = 20.0


def count_novel(task: Task) -> int:
    """Count the novel classes to look for: at least one, unless the protocol has none."""
    guess = max(task.n_classes - task.n_seen, 1)
    return min(guess if task.n_novel is None else task.n_novel, len(task.target))


def require_two_classes(task: Task, method: str) -> None:
    """Refuse a source of one class, about which a classifier is never in doubt."""
    if task.n_seen < 2:
        raise CrowError(
            f"{method} needs at least two seen classes to decide what to reject; "
            "this split has one"
        )


def cluster(
    features: Floats, n_clusters: int, task: Task, *, restarts: int | None = None
) -> tuple[Ints, Floats]:
    """Run K-means with the task's settings, with at most one cluster per row.

    Returns
    -------
    clusters : array of shape (n,), numbered without gaps
    centres : array of shape (k, d), unit rows
    """
    settings = task.settings.clustering
    clusters = kmeans(
        features,
        min(n_clusters, len(features)),
        seed=task.seed,
        restarts=restarts or settings.restarts,
        backend=choose_backend(settings.backend, task.device),
    )
    return clusters, unit_rows(group_sums(features, clusters, int(clusters.max()) + 1))


def centre_confidence(features: Floats, centres: Floats) -> Floats:
    """Give each row the softmax probability of its nearest centre."""
    owners = np.arange(len(centres))
    return Classifier(centres, owners, 0, CONFIDENCE_SCALE).label(features)[1]


def discover(task: Task, features: Floats, scores: Floats, rejected: Bools) -> Result:
    """Give accepted rows their best seen class, and cluster the rejected ones.

    Parameters
    ----------
    features : array of shape (n, d), unit rows
    scores : array of shape (n, n_seen), between 0 and 1
    rejected : array of shape (n,)
    """
    labels, confidence = scores.argmax(axis=1), scores.max(axis=1).astype(np.float32)
    if rejected.any():
        unknown = features[rejected]
        clusters, centres = cluster(unknown, max(count_novel(task), 1), task)
        labels[rejected] = task.n_seen + clusters
        confidence[rejected] = centre_confidence(unknown, centres)
    return Result(labels, confidence, arrays={"rejected": rejected})
