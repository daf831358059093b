"""Fine-tune the backbone's tail with the prototypes (Wen & Brbic 2024, appendix A.1).

The frozen prefix's output comes from `Domain.tokens`, so a step runs only the tail.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints, batches, row_blocks, unit_rows
from crowlib.core.errors import CrowError
from crowlib.methods.base import Domain, Task
from crowlib.methods.crow.finetune import objective
from crowlib.methods.settings import Finetune

log = logging.getLogger(__name__)


class Trainer:
    """SGD on equation 5, for a tail and the prototypes. Row i of W is class i."""

    def __init__(self, head: Classifier, tail: nn.Module, settings: Finetune) -> None:
        self.tail, self.scale, self.settings = tail, head.scale, settings
        device = next(tail.parameters()).device
        self.prototypes = nn.Parameter(torch.tensor(head.prototypes, device=device))
        groups: list[dict[str, object]] = [
            {"params": [self.prototypes], "lr": settings.head_lr},
            {"params": list(tail.parameters()), "lr": settings.backbone_lr},
        ]
        self.optimizer = torch.optim.SGD(groups, momentum=settings.momentum)

    def step(self, tokens: Tensor, labels: Ints) -> float:
        """Learn from a source batch followed by a target batch, and return the loss."""
        self.optimizer.zero_grad()
        features = normalize(self.tail(tokens))
        logits = self.scale * features @ normalize(self.prototypes).T
        loss, gradient = objective(logits.detach().cpu().numpy(), labels, self.settings)
        logits.backward(torch.from_numpy(gradient).to(logits))
        self.optimizer.step()
        return loss


def finetune_blocks(
    head: Classifier, task: Task
) -> tuple[Classifier, dict[str, Floats]]:
    """Return the trained head, and the trained tail's parameters by name."""
    source, target, settings = task.source, task.target, task.settings.finetune
    if not (task.new_tail and source.tokens and target.tokens):
        raise CrowError(
            "finetune.train 'blocks' needs the backbone and its tokens, which features "
            "alone do not give; choose 'head' or 'none'"
        )
    trainer = Trainer(head, task.new_tail(), settings)
    rng = np.random.default_rng(task.seed)
    source_rows = batches(len(source), settings.batch_size, rng)
    target_rows = batches(len(target), settings.batch_size, rng)
    for step in range(1, settings.steps + 1):
        rows = next(source_rows)
        tokens = torch.cat([source.tokens(rows), target.tokens(next(target_rows))])
        loss = trainer.step(tokens, task.labels[rows])
        if step % 50 == 0:
            log.info("step %d of %d: loss %.4f", step, settings.steps, loss)
    prototypes = unit_rows(_to_array(trainer.prototypes))
    weights = {
        stored_name(name): _to_array(p) for name, p in trainer.tail.named_parameters()
    }
    return replace(head, prototypes=prototypes), weights


@torch.no_grad()
def tuned_features(
    weights: Mapping[str, Floats],
    target: Domain,
    new_tail: Callable[[], nn.Module] | None,
) -> Floats:
    """Run a domain's tokens through a tail with the weights from `finetune_blocks`."""
    assert new_tail and target.tokens
    tail = new_tail()
    for name, parameter in tail.named_parameters():
        parameter.copy_(torch.from_numpy(weights[stored_name(name)]))
    rows = np.arange(len(target))
    blocks = (tail(target.tokens(rows[b])) for b in row_blocks(len(rows), 64))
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
