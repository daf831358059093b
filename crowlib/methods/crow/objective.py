"""What fine-tuning minimises: equations 3 to 5 of Wen & Brbic (2024).

The gradients are written out, because importing torch takes longer than training a
head. Block fine-tuning feeds the same gradients into torch.
"""

import numpy as np
from scipy.special import softmax

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints, row_blocks
from crowlib.core.errors import CrowError
from crowlib.methods.settings import Finetune

TINY = 1e-30
# The running mean of the target's predictions remembers about this many batches.
MEMORY = 50
LOGIT_FLOOR = 1e-8


def source_loss(logits: Floats, labels: Ints) -> tuple[float, Floats]:
    """Equation 3, the cross-entropy, and its gradient by the logits."""
    error = softmax(logits, axis=1)
    truth = np.arange(len(labels)), labels
    loss = -np.log(error[truth] + TINY).mean()
    error[truth] -= 1
    return float(loss), error / len(labels)


def balance_loss(probabilities: Floats, mean: Floats) -> tuple[float, Floats]:
    """Equation 4, the negative entropy of ``mean``, and its gradient by a batch's logits.

    ``mean`` is the mean prediction of the batch, or of all that the batch stands for.
    """
    logs = np.log(mean + TINY)
    gradient = probabilities * (logs - (probabilities @ logs)[:, None])
    return float(mean @ logs), gradient / len(probabilities)


def logit_balance_loss(logits: Floats) -> tuple[float, Floats]:
    """Equation 4 as the authors' code has it: x ln x over the positive mean logits."""
    mean = np.maximum(logits.mean(axis=0), LOGIT_FLOOR)
    gradient = (np.log(mean) + 1) * (mean > LOGIT_FLOOR) / len(logits)
    return float(mean @ np.log(mean)), np.broadcast_to(gradient, logits.shape)


class Objective:
    """Equation 5 over the steps of one run, whose ``losses`` it keeps.

    Equation 4 averages over the whole target. A batch is a poor stand-in: 32 images
    seldom cover 31 classes evenly, so its entropy is raised most easily by making every
    prediction vague, which trained blocks can do. So the mean starts as the whole
    target's, and each batch moves it a little.
    """

    def __init__(self, settings: Finetune, head: Classifier, target: Floats) -> None:
        self.settings, self.n_target = settings, len(target)
        sums = [head.probabilities(target[b]).sum(0) for b in row_blocks(len(target))]
        self.mean = np.sum(sums, axis=0) / len(target)
        self.losses: list[float] = []

    def __call__(self, logits: Floats, labels: Ints) -> Floats:
        """Record a step's loss, and return its gradient by the logits.

        Parameters
        ----------
        logits : array of shape (n_source + n_target, n_prototypes)
            A source batch followed by a target batch.
        labels : array of shape (n_source,)
        """
        weights = self.settings.source_weight, self.settings.balance_weight
        source, source_gradient = source_loss(logits[: len(labels)], labels)
        balance, balance_gradient = self._balance(logits[len(labels) :])
        self.losses.append(weights[0] * source + weights[1] * balance)
        if not np.isfinite(self.losses[-1]):
            raise CrowError(
                "fine-tuning diverged to a non-finite loss; "
                "lower finetune.head_lr or finetune.backbone_lr"
            )
        return np.concatenate(
            [weights[0] * source_gradient, weights[1] * balance_gradient]
        )

    def _balance(self, logits: Floats) -> tuple[float, Floats]:
        if self.settings.balance == "logits":
            return logit_balance_loss(logits)
        share = max(len(logits) / self.n_target, 1 / MEMORY)
        if self.settings.balance == "batch":
            share = 1
        probabilities = softmax(logits, axis=1)
        self.mean = (1 - share) * self.mean + share * probabilities.mean(axis=0)
        return balance_loss(probabilities, self.mean)
