"""DANCE: Universal Domain Adaptation through Self-Supervision (Saito et al., 2020)."""

import math

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import CosineHead
from crowlib.methods.baselines.training.loop import Run, Trained, evaluated
from crowlib.methods.baselines.training.losses import entropy, entropy_share
from crowlib.methods.baselines.training.options import Threshold, Training

TEMPERATURE = 0.05
MARGIN = 0.5


def neighbourhood_loss(
    features: Tensor, rows: Tensor, memory: Tensor, prototypes: Tensor
) -> Tensor:
    """Compute the entropy of each row's softmax over prototypes and other target rows."""
    scaled, masked = features / TEMPERATURE, -1 / TEMPERATURE
    remembered = (scaled @ memory.T).index_fill(1, rows, masked)
    live = (scaled @ features.T).fill_diagonal_(masked)
    return entropy(torch.cat([scaled @ prototypes.T, remembered, live], 1)).mean()


def boundary(logits: Tensor) -> float:
    return math.log(logits.shape[1]) / 2


def separation_loss(logits: Tensor) -> Tensor:
    """Push each entropy away from the boundary, unless it lies within the margin."""
    return -(entropy(logits) - boundary(logits)).abs().clamp_min(MARGIN).mean()


class DanceOptions(Training, Threshold):
    head_lr: float = Field(default=0.001, gt=0)
    adapter_lr: float = Field(default=0.01, gt=0)


class Dance(Trained[DanceOptions]):
    Options = DanceOptions

    def learn(self, run: Run) -> Result:
        head = CosineHead(run.width, run.n_seen, TEMPERATURE)
        memory = torch.zeros(len(run.task.target), run.width)
        for step in run.loop(head):
            source_rows, target_rows = run.source_rows(), run.target_rows()
            source, target = run.encode(
                run.source(source_rows), run.target(target_rows)
            )
            rows = torch.as_tensor(target_rows)
            neighbourhood = neighbourhood_loss(target, rows, memory, head.weight)
            step.descend(
                cross_entropy(head(source), run.labels(source_rows))
                + 0.05 * (neighbourhood + separation_loss(head(target)))
            )
            memory[rows] = target.detach()
        features = run.embed_target()
        logits = evaluated(head, features)
        rejected = entropy(logits) > self.options.threshold_scale * boundary(logits)
        return run.discover(
            features, logits.softmax(1), rejected, entropy_share(logits)
        )
