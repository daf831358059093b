"""OVANet: One-vs-All Network for Universal Domain Adaptation (Saito & Saenko, 2021)."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import CosineHead
from crowlib.methods.baselines.training.loop import Run, Trained, evaluated
from crowlib.methods.baselines.training.losses import one_vs_all, open_entropy, pairs
from crowlib.methods.baselines.training.options import Threshold, Training


class OpenHead(CosineHead):
    """An (in, out) pair of logits per class, of shape (n, 2, S).

    The authors' head has no bias, because the large mean of ResNet features acts as
    one. Features without such a mean, like DINOv2's, need it in order to reject.
    """

    def __init__(self, width: int, n_seen: int) -> None:
        super().__init__(width, 2 * n_seen)
        self.bias = nn.Parameter(torch.zeros(2 * n_seen))

    def forward(self, features: Tensor) -> Tensor:
        return pairs(super().forward(features) + self.bias / self.temperature)


def outlier_probability(closed: Tensor, opened: Tensor) -> Tensor:
    """Ask the one-vs-all classifier of each row's predicted class.

    ``closed`` has shape (n, S), and ``opened`` (n, 2, S).
    """
    outlier = opened.softmax(1)[:, 1].gather(1, closed.argmax(1, keepdim=True))
    return outlier[:, 0]


class OvanetOptions(Training, Threshold):
    head_lr: float = Field(default=0.01, gt=0)
    adapter_lr: float = Field(default=0.001, gt=0)


class Ovanet(Trained[OvanetOptions]):
    Options = OvanetOptions

    def learn(self, run: Run) -> Result:
        closed = CosineHead(run.width, run.n_seen)
        opened = OpenHead(run.width, run.n_seen)
        for step in run.loop(closed, opened):
            rows = run.source_rows()
            source, target = run.encode(run.source(rows), run.target(run.target_rows()))
            labels = run.labels(rows)
            step.descend(
                cross_entropy(closed(source), labels)
                + one_vs_all(opened(source), labels)
                + 0.1 * open_entropy(opened(target))
            )
        features = run.embed_target()
        logits = evaluated(closed, features)
        novelty = outlier_probability(logits, evaluated(opened, features))
        rejected = novelty > 0.5 * self.options.threshold_scale
        return run.discover(features, logits.softmax(1), rejected, novelty)
