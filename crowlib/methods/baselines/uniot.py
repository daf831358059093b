"""UniOT: Unified Optimal Transport for UniDA (Chang, Shi, Tuan & Wang, 2022)."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import (
    FEATURE_SCALE,
    CosineHead,
    hidden_width,
)
from crowlib.methods.baselines.training.loop import Run, Trained, evaluated
from crowlib.methods.baselines.training.losses import without_self
from crowlib.methods.baselines.training.options import Threshold, Training
from crowlib.methods.baselines.training.transport import balanced_codes, unbalanced_plan

POSITIVE_COSINE = 0.7
DETECTION_STARTS = 100
TRAINING_TOLERANCE, FINAL_TOLERANCE = 1e-2, 1e-6


def accepted(plan: Tensor, threshold_scale: float = 1.0) -> Tensor:
    """Mark the rows that send one class more than an equal share of the mass."""
    return plan.amax(1) > threshold_scale / len(plan)


def confident(plan: Tensor) -> Tensor:
    """Mark the accepted rows whose class also receives at least an equal share."""
    return accepted(plan) & (plan.sum(0)[plan.argmax(1)] >= 1 / plan.shape[1])


@torch.no_grad()
def filled_plan(
    features: Tensor, prototypes: Tensor, marginal: Tensor, tolerance: float
) -> Tensor:
    """Return the plan, after rows are appended to even out positives and negatives."""
    cosines = features @ prototypes.T
    excess = 2 * int((cosines.amax(1) > POSITIVE_COSINE).sum()) - len(cosines)
    if excess > 0:
        rows = torch.randint(len(features), (excess,))
        negatives = normalize(features[rows] + prototypes[cosines[rows].argmin(1)])
        cosines = torch.cat([cosines, negatives @ prototypes.T])
    elif excess < 0:
        positives = cosines[confident(unbalanced_plan(cosines, marginal, tolerance))]
        if len(positives):
            copies = positives[torch.randint(len(positives), (-excess,))]
            cosines = torch.cat([cosines, copies])
    return unbalanced_plan(cosines, marginal, tolerance)


def clustering_loss(
    features: Tensor, queue: Tensor, in_batch: Tensor, head: CosineHead
) -> Tensor:
    """Train each row to predict its own code and its neighbour's, and the reverse.

    ``in_batch`` marks the queue's entries of the batch's own images.
    """
    size = len(features)
    with torch.no_grad():
        queued = (features @ queue.T).masked_fill(in_batch, -torch.inf)
        nearest = torch.cat([without_self(features @ features.T), queued], 1).argmax(1)
    live = features[nearest.clamp_max(size - 1)]
    neighbours = live.where(nearest[:, None] < size, queue[(nearest - size).relu()])
    others = queue[torch.randint(len(queue), (len(head.weight),))]
    logits = head(torch.cat([features, neighbours, others]))
    codes = balanced_codes(logits * head.temperature)
    own, near = slice(size), slice(size, 2 * size)
    local = cross_entropy(logits[own], codes[near])
    local += cross_entropy(logits[near], codes[own])
    return (cross_entropy(logits[own], codes[own]) + local / 2) / 2


def detection_loss(logits: Tensor, plan: Tensor) -> Tensor:
    """Cross-entropy on the confident rows of the batch, which leads the plan."""
    chosen, labels = confident(plan)[: len(logits)], plan[: len(logits)].argmax(1)
    total = cross_entropy(logits[chosen], labels[chosen], reduction="sum")
    return total / chosen.sum().clamp_min(1)


class UniotOptions(Training, Threshold):
    head_lr: float = Field(default=0.03, gt=0)
    adapter_lr: float = Field(default=0.01, gt=0)
    prototypes: int | None = Field(default=None, ge=1)
    queue: int = Field(default=2000, ge=1)
    marginal_momentum: float = Field(default=0.7, gt=0, le=1)


class Uniot(Trained[UniotOptions]):
    Options = UniotOptions

    def learn(self, run: Run) -> Result:
        options, hidden = self.options, hidden_width(2048, run.width)
        projection = nn.Sequential(
            nn.Linear(run.width, hidden), nn.ReLU(), nn.Linear(hidden, 256)
        )
        n_prototypes = options.prototypes or max(50, 3 * run.task.n_classes // 2)
        head = CosineHead(256, run.n_seen, 0.1, scattered=True)
        clusters = CosineHead(256, n_prototypes, 0.1, scattered=True)
        marginal = torch.ones(run.n_seen, dtype=torch.float64) / run.n_seen
        queued = torch.as_tensor(run.draw(len(run.task.target), options.queue))
        queue = FEATURE_SCALE * run.embed_target()[queued]
        queue = normalize(evaluated(projection, queue))
        for step in run.loop(projection, head, clusters):
            source_rows, target_rows = run.source_rows(), run.target_rows()
            both = run.encode(run.source(source_rows), run.target(target_rows))
            projected = normalize(projection(FEATURE_SCALE * torch.cat(both)))
            source, target = projected.split([len(source_rows), len(target_rows)])
            rows = torch.as_tensor(target_rows)
            loss = clustering_loss(target, queue, torch.isin(queued, rows), clusters)
            if step.index >= DETECTION_STARTS:
                stack = torch.cat([target, queue])
                plan = filled_plan(stack, head.weight, marginal, TRAINING_TOLERANCE)
                loss += detection_loss(head(target), plan)
                marginal = plan.sum(0).lerp(marginal, options.marginal_momentum)
            labels = run.labels(source_rows)
            step.descend(cross_entropy(head(source), labels) + 0.1 * loss)
            queue = torch.cat([target.detach(), queue])[: len(queue)]
            queued = torch.cat([rows, queued])[: len(queued)]
        features = run.embed_target()
        projected = normalize(evaluated(projection, FEATURE_SCALE * features))
        plan = filled_plan(projected, head.weight, marginal, FINAL_TOLERANCE)
        rejected = ~accepted(plan, options.threshold_scale)[: len(features)]
        scores = normalize(plan[: len(features)], 1, 1, 1e-300)
        shares = len(plan) * plan[: len(features)].amax(1)
        return run.discover(features, scores, rejected, 1 / (1 + shares))
