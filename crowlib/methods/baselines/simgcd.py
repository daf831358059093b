"""SimGCD: Parametric Classification for GCD (Wen, Zhao & Qi, ICCV 2023)."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from crowlib.methods.base import Result
from crowlib.methods.baselines.gcd import (
    SUPERVISED_SHARE,
    ContrastOptions,
    contrastive_loss,
    draw_views,
    projection_head,
)
from crowlib.methods.baselines.training.layers import CosineHead
from crowlib.methods.baselines.training.loop import Run, Trained, best_output, evaluated
from crowlib.methods.baselines.training.rejection import count_novel

TEMPERATURE = 0.1
# The teacher's temperature falls over the first 30 of the authors' 200 epochs.
TEACHER_START, TEACHER_END, TEACHER_WARM_UP = 0.07, 0.04, 0.15


def teacher_temperature(progress: float) -> float:
    fallen = min(progress / TEACHER_WARM_UP, 1)
    return TEACHER_START + fallen * (TEACHER_END - TEACHER_START)


def distillation_loss(logits: Tensor, temperature: float) -> Tensor:
    """Train each view on the other's sharpened prediction; the shape is (2, n, C)."""
    teacher = (logits.detach().flip(0) * TEMPERATURE / temperature).softmax(2)
    return cross_entropy(logits.flatten(0, 1), teacher.flatten(0, 1))


def mean_entropy(logits: Tensor) -> Tensor:
    """Compute the entropy of the mean prediction over both views."""
    return torch.special.entr(logits.softmax(2).mean((0, 1))).sum()


class SimgcdOptions(ContrastOptions):
    head_lr: float = Field(default=1.0, gt=0)
    adapter_lr: float = Field(default=0.1, gt=0)
    entropy_weight: float = Field(default=1.0, ge=0)  # The authors' on ImageNet.


class Simgcd(Trained[SimgcdOptions]):
    Options = SimgcdOptions
    rejects = False

    def learn(self, run: Run) -> Result:
        outputs = run.n_seen + count_novel(run.task)
        head = CosineHead(run.width, outputs, TEMPERATURE, scattered=True)
        projection = projection_head(run.width)
        for step in run.loop(head, projection):
            features, labels = draw_views(run)
            logits = head(features)
            supervised = cross_entropy(
                logits[:, : len(labels)].flatten(0, 1), labels.repeat(2)
            )
            distilled = distillation_loss(logits, teacher_temperature(step.progress))
            spread = self.options.entropy_weight * mean_entropy(logits)
            step.descend(
                SUPERVISED_SHARE * supervised
                + (1 - SUPERVISED_SHARE) * (distilled - spread)
                + contrastive_loss(projection, features, labels)
            )
        return best_output(evaluated(head, run.embed_target()), run.n_seen)
