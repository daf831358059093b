"""SGD with momentum over groups of parameters, each at its own learning rate."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim.sgd import sgd

from crowlib.core.errors import CrowError
from crowlib.methods.baselines.training.layers import CosineHead


class Optimiser:
    """The update of ``torch.optim.SGD``, whose class takes seconds to import."""

    def __init__(
        self,
        groups: Iterable[tuple[nn.Module, float]],
        *,
        momentum: float,
        weight_decay: float,
    ) -> None:
        self.momentum, self.weight_decay = momentum, weight_decay
        self.groups: list[tuple[Sequence[Tensor], float]] = []
        self.unit_rows: list[Tensor] = []
        for module, rate in groups:
            self.groups.append((list(module.parameters()), rate))
            heads = (m for m in module.modules() if isinstance(m, CosineHead))
            self.unit_rows += [head.weight for head in heads]
        self.velocity = {p: torch.zeros_like(p) for ps, _ in self.groups for p in ps}

    def descend(self, loss: Tensor, factor: float) -> float:
        """Take one step, at ``factor`` times each group's rate, and return the loss."""
        if not math.isfinite(value := loss.item()):
            raise CrowError(
                "training diverged to a non-finite loss; lower the learning rates in "
                "the method's options or, for blocks, under finetune"
            )
        loss.backward()
        with torch.no_grad():
            for parameters, rate in self.groups:
                self._update(parameters, rate * factor)
            for weight in self.unit_rows:
                weight /= weight.norm(dim=1, keepdim=True)
        return value

    def _update(self, parameters: Sequence[Tensor], rate: float) -> None:
        gradients = {p: p.grad for p in parameters if p.grad is not None}
        sgd(
            list(gradients),
            list(gradients.values()),
            [self.velocity[p] for p in gradients],
            fused=True,
            lr=rate,
            momentum=self.momentum,
            weight_decay=self.weight_decay,
            dampening=0,
            nesterov=False,
            maximize=False,
        )
        for parameter in gradients:
            parameter.grad = None
