"""Step 3: fine-tune on both domains (Wen & Brbic 2024, section 3.5)."""

from dataclasses import replace

import numpy as np

from crowlib.classifier import Classifier
from crowlib.core.arrays import batches, unit_rows
from crowlib.methods.base import Task
from crowlib.methods.crow.objective import Objective
from crowlib.methods.crow.prototypes import head_gradient
from crowlib.methods.crow.tuned import Tuned


def finetune_head(head: Classifier, task: Task) -> Tuned:
    """Train W by SGD on frozen features. Prototype i must belong to class i."""
    source, target = task.source.features, task.target.features
    settings, rng = task.settings.finetune, np.random.default_rng(task.seed)
    source_rows = batches(len(source), settings.batch_size, rng)
    target_rows = batches(len(target), settings.batch_size, rng)
    objective = Objective(settings, head, target)
    weights = head.prototypes.copy()
    velocity = np.zeros_like(weights)
    trained = slice(head.n_seen if settings.freeze_novel else None)
    for _ in range(settings.steps):
        rows = next(source_rows)
        batch = np.concatenate([source[rows], target[next(target_rows)]])
        logits = head.scale * (batch @ unit_rows(weights).T)
        gradient = objective(logits, task.labels[rows])
        velocity *= settings.sgd_momentum
        velocity += head_gradient(weights, batch, gradient, head.scale)
        weights[trained] -= settings.head_lr * velocity[trained]
    return Tuned(replace(head, prototypes=unit_rows(weights)), losses=objective.losses)


def finetune(head: Classifier, task: Task) -> Tuned:
    """Train to the depth of ``finetune.train``."""
    if task.settings.finetune.train == "blocks":
        from crowlib.methods.crow.blocks import finetune_blocks

        return finetune_blocks(head, task)
    if task.settings.finetune.train == "head":
        return finetune_head(head, task)
    return Tuned(head)
