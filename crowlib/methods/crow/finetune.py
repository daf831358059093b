"""Step 3: fine-tune on both domains (Wen & Brbic 2024, section 3.5).

The gradients are written out, because importing torch takes longer than training a
head. Block fine-tuning feeds the same gradients into torch.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints, batches, unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods.base import Task
from crowlib.methods.crow.prototypes import head_gradient
from crowlib.methods.settings import Finetune

TINY = 1e-30


def source_loss(logits: Floats, labels: Ints) -> tuple[float, Floats]:
    """Equation 3, the cross-entropy, and its gradient by the logits."""
    error = softmax(logits, axis=1)
    truth = np.arange(len(labels)), labels
    loss = -np.log(error[truth] + TINY).mean()
    error[truth] -= 1
    return float(loss), error / len(labels)


def balance_loss(logits: Floats) -> tuple[float, Floats]:
    """Equation 4, the negative entropy of the mean prediction, and its gradient."""
    probabilities = softmax(logits, axis=1)
    mean = probabilities.mean(axis=0)
    logs = np.log(mean + TINY)
    gradient = probabilities * (logs - (probabilities @ logs)[:, None])
    return float(mean @ logs), gradient / len(logits)


def objective(logits: Floats, labels: Ints, settings: Finetune) -> tuple[float, Floats]:
    """Equation 5 and its gradient by the logits.

    Parameters
    ----------
    logits : array of shape (n_source + n_target, n_prototypes)
        A source batch followed by a target batch.
    labels : array of shape (n_source,)
    """
    source, source_gradient = source_loss(logits[: len(labels)], labels)
    balance, balance_gradient = balance_loss(logits[len(labels) :])
    loss = settings.source_weight * source + settings.balance_weight * balance
    if not np.isfinite(loss):
        raise CrowError(
            "fine-tuning diverged to a non-finite loss; "
            "lower finetune.head_lr or finetune.backbone_lr"
        )
    return loss, np.concatenate(
        [
            settings.source_weight * source_gradient,
            settings.balance_weight * balance_gradient,
        ]
    )


def finetune_head(
    head: Classifier,
    source: Floats,
    labels: Ints,
    target: Floats,
    settings: Finetune,
    *,
    seed: int,
) -> Classifier:
    """Train all of W by SGD on frozen features. Prototype i must belong to class i."""
    rng = np.random.default_rng(seed)
    source_rows = batches(len(source), settings.batch_size, rng)
    target_rows = batches(len(target), settings.batch_size, rng)
    weights = head.prototypes.copy()
    velocity = np.zeros_like(weights)
    for _ in range(settings.steps):
        rows = next(source_rows)
        batch = np.concatenate([source[rows], target[next(target_rows)]])
        logits = head.scale * (batch @ unit_rows(weights).T)
        _, gradient = objective(logits, labels[rows], settings)
        velocity *= settings.momentum
        velocity += head_gradient(weights, batch, gradient, head.scale)
        weights -= settings.head_lr * velocity
    return replace(head, prototypes=unit_rows(weights))


def finetune(head: Classifier, task: Task) -> tuple[Classifier, Mapping[str, Any]]:
    """Train to the depth of ``finetune.train``; return the head and the tail's weights.

    The second value is empty unless blocks were trained.
    """
    settings = task.settings.finetune
    if settings.train == "blocks":
        from crowlib.methods.crow.blocks import finetune_blocks

        return finetune_blocks(head, task)
    if settings.train == "head":
        source, target = task.source.features, task.target.features
        head = finetune_head(
            head, source, task.labels, target, settings, seed=task.seed
        )
    return head, {}
