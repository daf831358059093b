"""Step 1: cluster the target, and train prototypes (Wen & Brbic 2024, section 3.3).

A prototype is a row of a trained cosine head. Seen and target prototypes compete in one
argmax, so both come from `train_prototypes`.

A raw centroid is far closer to every target image than a trained row is, and beside
trained rows it would call nearly everything novel.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from crowlib.clustering.kmeans import choose_backend, kmeans
from crowlib.core.arrays import Floats, Ints, batches, unit_rows
from crowlib.core.devices import Device
from crowlib.methods.settings import Clustering

BATCH_SIZE = 256
LEARNING_RATE = 1e-2
EPOCHS = 10
# Ten epochs of a small domain are too few steps to leave the random start.
MIN_STEPS = 200
# The authors' code trains the target's prototypes on all rows at once.
FULL_BATCH_STEPS, FULL_BATCH_RATE = 1000, 1e-4


def head_gradient(
    weights: Floats, features: Floats, logit_gradient: Floats, scale: float
) -> Floats:
    """Carry a gradient from ``scale * features @ unit_rows(weights).T`` to the weights."""
    lengths = np.linalg.norm(weights, axis=1, keepdims=True)
    directions = weights / lengths
    gradient = scale * logit_gradient.T @ features
    radial = (gradient * directions).sum(axis=1, keepdims=True)
    return (gradient - radial * directions) / lengths


def train_prototypes(
    features: Floats,
    labels: Ints,
    n_classes: int,
    *,
    scale: float,
    seed: int,
    full_batch: bool = False,
) -> Floats:
    """Fit a cosine head to labelled rows by cross-entropy, with Adam.

    Parameters
    ----------
    features : array of shape (n, d), unit rows
    labels : array of shape (n,)
        Classes or clusters, from 0 to ``n_classes - 1``.

    Returns
    -------
    array of shape (n_classes, d), unit rows
    """
    if n_classes == 1:  # Nothing to tell apart, so the loss has no gradient.
        return unit_rows(features.mean(axis=0, keepdims=True))
    rng = np.random.default_rng(seed)
    weights = unit_rows(rng.standard_normal((n_classes, features.shape[1])))
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    steps = max(MIN_STEPS, EPOCHS * len(features) // BATCH_SIZE)
    size, rate = BATCH_SIZE, LEARNING_RATE
    if full_batch:
        steps, size, rate = FULL_BATCH_STEPS, len(features), FULL_BATCH_RATE
    draws = batches(len(features), size, rng)
    for step in range(1, steps + 1):
        rows = next(draws)
        batch = features[rows]
        error = softmax(scale * (batch @ unit_rows(weights).T), axis=1)
        error[np.arange(len(rows)), labels[rows]] -= 1
        gradient = head_gradient(weights, batch, error / len(rows), scale)
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-8
        weights -= rate / (1 - 0.9**step) * mean / spread
    return unit_rows(weights)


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
    if settings.algorithm != "kmeans":
        from crowlib.clustering.graph import leiden

        backend, louvain = "igraph", settings.algorithm == "louvain"
        clusters = leiden(target, n_classes, seed=seed, louvain=louvain)
    else:
        backend = choose_backend(settings.backend, device)
        clusters = kmeans(
            target, n_classes, seed=seed, restarts=settings.restarts, backend=backend
        )
    n_clusters = int(clusters.max()) + 1
    full_batch = settings.prototypes == "full-batch"
    prototypes = train_prototypes(
        target, clusters, n_clusters, scale=scale, seed=seed, full_batch=full_batch
    )
    return Clusters(clusters, prototypes, backend)
