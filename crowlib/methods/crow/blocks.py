"""Fine-tune the backbone's tail with the prototypes (Wen & Brbic 2024, appendix A.1).

The frozen prefix's output comes from `Domain.tokens`, so a step runs only the tail.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints, batches, row_blocks, unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow.objective import Objective
from crowlib.methods.crow.tuned import Tuned

log = logging.getLogger(__name__)


class Trainer:
    """SGD on equation 5, for a tail and the prototypes. Row i of W is class i."""

    def __init__(self, head: Classifier, tail: nn.Module, objective: Objective) -> None:
        self.start, self.tail, self.objective = head, tail, objective
        device, settings = next(tail.parameters()).device, objective.settings
        self.prototypes = nn.Parameter(torch.tensor(head.prototypes, device=device))
        groups: list[dict[str, object]] = [
            {"params": [self.prototypes], "lr": settings.head_lr},
            {"params": list(tail.parameters()), "lr": settings.backbone_lr},
        ]
        self.optimizer = torch.optim.SGD(groups, momentum=settings.sgd_momentum)

    def step(self, tokens: Tensor, labels: Ints) -> float:
        """Learn from a source batch followed by a target batch, and return the loss."""
        self.optimizer.zero_grad()
        features = normalize(self.tail(tokens))
        logits = self.start.scale * features @ normalize(self.prototypes).T
        gradient = self.objective(logits.detach().cpu().numpy(), labels)
        logits.backward(torch.from_numpy(gradient).to(logits))
        if self.objective.settings.freeze_novel:
            assert self.prototypes.grad is not None
            self.prototypes.grad[self.start.n_seen :] = 0
        self.optimizer.step()
        return self.objective.losses[-1]

    def head(self) -> Classifier:
        return replace(self.start, prototypes=unit_rows(_to_array(self.prototypes)))


def train_blocks(head: Classifier, task: Task) -> Iterator[Trainer]:
    """Train the head and a fresh tail, and yield their trainer after each step."""
    source, target, settings = task.source, task.target, task.settings.finetune
    if not (task.new_tail and source.tokens and target.tokens):
        raise CrowError(
            "finetune.train 'blocks' needs the backbone and its tokens, which features "
            "alone do not give; choose 'head' or 'none'"
        )
    trainer = Trainer(head, task.new_tail(), Objective(settings, head, target.features))
    rng = np.random.default_rng(task.seed)
    source_rows = batches(len(source), settings.batch_size, rng)
    target_rows = batches(len(target), settings.batch_size, rng)
    for step in range(1, settings.steps + 1):
        rows = next(source_rows)
        tokens = torch.cat([source.tokens(rows), target.tokens(next(target_rows))])
        loss = trainer.step(tokens, task.labels[rows])
        if step % 50 == 0:
            log.info("step %d of %d: loss %.4f", step, settings.steps, loss)
        yield trainer


def finetune_blocks(head: Classifier, task: Task) -> Tuned:
    *_, trainer = train_blocks(head, task)
    weights = {
        stored_name(name): _to_array(p) for name, p in trainer.tail.named_parameters()
    }
    return Tuned(trainer.head(), weights, trainer.objective.losses)


@torch.no_grad()
def tuned_features(
    weights: Mapping[str, Floats],
    target: Domain,
    new_tail: Callable[[], nn.Module] | None,
) -> Floats:
    """Run a domain's tokens through a tail with the weights from `finetune_blocks`."""
    assert new_tail
    tail = new_tail()
    for name, parameter in tail.named_parameters():
        parameter.copy_(torch.from_numpy(weights[stored_name(name)]))
    return tail_features(tail, target)


@torch.no_grad()
def tail_features(tail: nn.Module, domain: Domain) -> Floats:
    assert domain.tokens
    rows = np.arange(len(domain))
    blocks = (tail(domain.tokens(rows[b])) for b in row_blocks(len(rows), 64))
    return unit_rows(np.concatenate([_to_array(block) for block in blocks]))


def stored_name(parameter: str) -> str:
    """Name a parameter as model files do, which call DINOv2's layer scales ``gains``."""
    return parameter.replace("layer_scale", "gains")


def _to_array(tensor: Tensor) -> Floats:
    """No loss follows the last step, so its result is checked here."""
    if not tensor.isfinite().all():
        raise CrowError(
            "fine-tuning diverged to non-finite values; "
            "lower finetune.head_lr or finetune.backbone_lr"
        )
    return tensor.detach().cpu().numpy()
