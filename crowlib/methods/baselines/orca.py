"""ORCA: Open-World Semi-Supervised Learning (Cao, Brbic & Leskovec, ICLR 2022)."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import CosineHead
from crowlib.methods.baselines.training.loop import Run, Trained, best_output, evaluated
from crowlib.methods.baselines.training.losses import without_self
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.baselines.training.rejection import count_novel

SCALE = 10.0
ROUNDS = 20


def margin_loss(logits: Tensor, labels: Tensor, uncertainty: float) -> Tensor:
    """Cross-entropy with a margin added to the true class, which slows its learning."""
    margin = SCALE * uncertainty * one_hot(labels, logits.shape[1])
    return cross_entropy(logits + margin, labels)


@torch.no_grad()
def find_partners(features: Tensor, labels: Tensor) -> Tensor:
    """Pair each source row with one of its class, and each target row with its nearest.

    The batch starts with its ``len(labels)`` source rows.
    """
    n_source = len(labels)
    draws = (1 + torch.rand(n_source, n_source)) * (labels[:, None] == labels)
    draws.fill_diagonal_(0.5)  # Itself, only if it has no classmate.
    cosines = without_self(features @ features.T)
    return torch.cat([draws.argmax(1), cosines[n_source:].argmax(1)])


def pair_loss(first: Tensor, second: Tensor) -> Tensor:
    """Compute the negative log probability that two rows are given the same class."""
    return -(first * second).sum(1).clamp_min(1e-8).log().mean()


class OrcaOptions(Training):
    batch_size: int = Field(default=128, ge=2)
    head_lr: float = Field(default=1.0, gt=0)
    adapter_lr: float = Field(default=0.01, gt=0)


class Orca(Trained[OrcaOptions]):
    Options = OrcaOptions
    rejects = False

    def learn(self, run: Run) -> Result:
        outputs = run.n_seen + count_novel(run.task)
        head = CosineHead(run.width, outputs, 1 / SCALE)
        n_source, n_target = len(run.task.source), len(run.task.target)
        for step in run.loop(head):
            if step.starts_round(ROUNDS):
                sure = evaluated(head, run.embed_target()).softmax(1).amax(1).mean()
                uncertainty = min(0.5, 1 - float(sure))
            size = 2 * run.batch_size
            share = min(max(size * n_source // (n_source + n_target), 1), size - 1)
            source, target = run.draw(n_source, share), run.draw(n_target, size - share)
            first, second = run.encode(
                *(
                    torch.cat([run.source(source, view), run.target(target, view)])
                    for view in ("weak", "weak2")
                )
            )
            labels, logits = run.labels(source), head(first)
            probabilities = logits.softmax(1)
            partners = head(second).softmax(1)[find_partners(first, labels)]
            step.descend(
                margin_loss(logits[: len(labels)], labels, uncertainty)
                + pair_loss(probabilities, partners)
                - torch.special.entr(probabilities.mean(0)).sum()
            )
        return best_output(evaluated(head, run.embed_target()), run.n_seen)
