"""Accuracy on seen and unseen classes, under both protocols.

``truth`` and ``predicted`` hold codes: below ``n_seen`` a seen class, otherwise an
unseen class or a discovered one. Results are percentages, and NaN where the target has
no image of that kind.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowlib.core.arrays import Bools, Floats, Ints


class Accuracies(NamedTuple):
    seen: float
    unseen: float


def h_score(seen: float, unseen: float) -> float:
    """Compute the harmonic mean, or the one accuracy that exists."""
    if np.isnan(seen) or np.isnan(unseen):
        return float(np.fmax(seen, unseen))
    return 2 * seen * unseen / (seen + unseen) if seen + unseen else 0.0


def assign_clusters(truth: Ints, clusters: Ints) -> Ints:
    """Rename clusters one-to-one to the classes that fit best; -1 for those left over."""
    classes, class_of = np.unique(truth, return_inverse=True)
    found, cluster_of = np.unique(clusters, return_inverse=True)
    overlap = np.zeros((len(found), len(classes)), np.int64)
    np.add.at(overlap, (cluster_of, class_of), 1)
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    names = np.full(len(found), -1)
    names[rows] = classes[columns]
    return names[cluster_of]


def discovery_accuracies(truth: Ints, predicted: Ints, n_seen: int) -> Accuracies:
    """Per-image accuracies. An unseen image with a seen label is always wrong."""
    unseen = truth >= n_seen
    discovered = unseen & (predicted >= n_seen)
    named = np.where(unseen, -1, predicted)
    named[discovered] = assign_clusters(truth[discovered], predicted[discovered])
    return _per_image(named == truth, unseen)


def clustering_accuracies(truth: Ints, clusters: Ints, n_seen: int) -> Accuracies:
    """Per-image accuracies of unnamed clusters, from one assignment over all classes."""
    return _per_image(assign_clusters(truth, clusters) == truth, truth >= n_seen)


def all_old_new(
    truth: Ints, predicted: Ints, n_seen: int
) -> tuple[float, float, float]:
    """Score as generalised category discovery does (Vaze et al., 2022).

    One assignment over all classes names the predictions, so a seen class that is
    found as a novel one, or under another's name, still counts as right.
    """
    right = assign_clusters(truth, predicted) == truth
    return _percent(right), *_per_image(right, truth >= n_seen)


def novelty_auroc(truth: Ints, novelty: Floats, n_seen: int) -> float:
    """Compute how often an unseen image is more novel than a seen one; a tie is half."""
    from sklearn.metrics import roc_auc_score

    unseen = truth >= n_seen
    if unseen.all() or not unseen.any():
        return float("nan")
    return 100 * float(roc_auc_score(unseen, novelty))


def unida_accuracies(truth: Ints, predicted: Ints, n_seen: int) -> Accuracies:
    """Average the accuracy over shared classes, and count the unseen images rejected.

    With nothing unknown in the target, the first is plain per-image accuracy.
    """
    unseen = truth >= n_seen
    right = np.minimum(predicted, n_seen) == np.minimum(truth, n_seen)
    if unseen.all() or not unseen.any():
        return _per_image(right, unseen)
    per_class = [_percent(right[truth == code]) for code in np.unique(truth[~unseen])]
    return Accuracies(float(np.mean(per_class)), _percent(right[unseen]))


def _per_image(right: Bools, unseen: Bools) -> Accuracies:
    return Accuracies(_percent(right[~unseen]), _percent(right[unseen]))


def _percent(right: Bools) -> float:
    return 100 * float(right.mean()) if len(right) else float("nan")
