"""SIMPLE: reject by entropy, cluster the rest, fine-tune (Wen & Brbic 2024, A.2)."""

from dataclasses import replace

import numpy as np
from scipy.special import entr

from crowlib.classifier import Classifier
from crowlib.core.arrays import Bools, Floats
from crowlib.methods.base import Method, Result, Task
from crowlib.methods.baselines.training.options import Threshold
from crowlib.methods.baselines.training.rejection import discover, require_two_classes
from crowlib.methods.crow.finetune import finetune
from crowlib.methods.crow.method import predict
from crowlib.methods.crow.prototypes import train_prototypes


def uncertain(probabilities: Floats, threshold_scale: float) -> Bools:
    """Mark the rows whose entropy exceeds half of its maximum, times the scale."""
    threshold = threshold_scale * np.log(probabilities.shape[1]) / 2
    return entr(probabilities).sum(axis=1) > threshold


class Simple(Method[Threshold]):
    Options = Threshold

    def fit(self, task: Task) -> Result:
        require_two_classes(task, "simple")
        n_seen, scale = task.n_seen, task.settings.logit_scale
        source, target = task.source.features, task.target.features
        seen = train_prototypes(
            source, task.labels, n_seen, scale=scale, seed=task.seed
        )
        head = Classifier(seen, np.arange(n_seen), n_seen, scale)
        probabilities = head.probabilities(target)
        rejected = uncertain(probabilities, self.options.threshold_scale)
        found = discover(task, target, probabilities, rejected)
        if task.settings.finetune.train == "none":
            share = entr(probabilities).sum(axis=1) / np.log(n_seen)
            return replace(found, novelty=share.clip(0, 1))
        # Raw centres would score above the trained seen rows for nearly every image, so
        # all rows are trained together, on the source and the labelled target.
        labels = np.concatenate([task.labels, found.labels])
        n_codes = int(labels.max()) + 1
        rows = train_prototypes(
            np.concatenate([source, target]),
            labels,
            n_codes,
            scale=scale,
            seed=task.seed,
        )
        head = Classifier(rows, np.arange(n_codes), n_seen, scale)
        result = predict(finetune(head, task), task.target, task.new_tail)
        return replace(result, arrays=found.arrays)
