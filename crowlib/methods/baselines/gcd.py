"""GCD: Generalized Category Discovery (Vaze, Han, Vedaldi & Zisserman, CVPR 2022)."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from crowlib.core.arrays import unit_rows
from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import FEATURE_SCALE, hidden_width
from crowlib.methods.baselines.training.loop import Run, Trained, array
from crowlib.methods.baselines.training.losses import without_self
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.baselines.training.rejection import centre_confidence, count_novel

MAX_ITER = 200
SUPERVISED_SHARE = 0.35


def self_contrast(views: Tensor) -> Tensor:
    """Compute the InfoNCE loss between two views; ``views`` has shape (2, n, k)."""
    rows = views.flatten(0, 1)
    twins = torch.arange(len(rows)).roll(views.shape[1])
    return cross_entropy(without_self(rows @ rows.T), twins)


def supervised_contrast(views: Tensor, labels: Tensor) -> Tensor:
    """Compute the supervised contrastive loss, in which one class's views are positives."""
    rows, labels = views.flatten(0, 1), labels.repeat(2)
    logs = without_self(rows @ rows.T / 0.07).log_softmax(1)
    mates = (labels[:, None] == labels).fill_diagonal_(False)
    return -(logs.where(mates, 0).sum(1) / mates.sum(1)).mean()


def projection_head(width: int) -> nn.Module:
    hidden = hidden_width(2048, width)
    return nn.Sequential(
        nn.Linear(width, hidden),
        nn.GELU(),
        nn.Linear(hidden, hidden),
        nn.GELU(),
        nn.Linear(hidden, 256),
    )


def draw_views(run: Run) -> tuple[Tensor, Tensor]:
    """Encode two views of a source batch followed by a target batch.

    Returns their features, of shape (2, n, d), and the source batch's labels.
    """
    source, target = run.draw(len(run.task.source), run.batch_size), run.target_rows()
    both = [
        torch.cat([run.source(source, view), run.target(target, view)])
        for view in ("weak", "weak2")
    ]
    return torch.stack(run.encode(*both)), run.labels(source)


def contrastive_loss(projection: nn.Module, features: Tensor, labels: Tensor) -> Tensor:
    """Weigh the two contrasts together, for what `draw_views` returned."""
    views = normalize(projection(FEATURE_SCALE * features), dim=2)
    supervised = supervised_contrast(views[:, : len(labels)], labels)
    return (1 - SUPERVISED_SHARE) * self_contrast(views) + SUPERVISED_SHARE * supervised


def closest(rows: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Compute each unit row's squared distance to its nearest centre, and that centre."""
    distances = torch.addmm(1 + centres.square().sum(1), rows, centres.T, alpha=-2)
    least, nearest = distances.min(1)
    return least.clamp_min(0), nearest


def semi_supervised_kmeans(
    source: Tensor, labels: Tensor, target: Tensor, n_novel: int
) -> tuple[float, Tensor, Tensor]:
    """One run of K-means in which each source row stays with its class.

    Returns the total squared distance, each target row's centre, and the centres.
    """
    n_seen = int(labels.max()) + 1
    sizes = labels.bincount(minlength=n_seen + n_novel)
    sums = torch.zeros(len(sizes), source.shape[1]).index_add(0, labels, source)
    centres = sums / sizes.clamp_min(1)[:, None]
    distances = closest(target, centres[:n_seen])[0]
    for index in range(n_seen, len(centres)):  # k-means++
        centres[index] = target[(distances + 1e-12).multinomial(1)]
        distances = distances.minimum(closest(target, centres[index, None])[0])
    for _ in range(MAX_ITER):
        distances, nearest = closest(target, centres)
        counts = sizes + nearest.bincount(minlength=len(sizes))
        moved = sums.index_add(0, nearest, target) / counts.clamp_min(1)[:, None]
        empty = counts == 0
        moved[empty] = target[distances.topk(int(empty.sum())).indices]
        shift, centres = (moved - centres).norm(dim=1).sum(), moved
        if shift**2 < 1e-4:
            break
    distances, nearest = closest(target, centres)
    total = distances.sum() + (source - centres[labels]).square().sum()
    return float(total), nearest, centres


class ContrastOptions(Training):
    batch_size: int = Field(default=64, ge=2)
    weight_decay: float = Field(default=5e-5, ge=0)


class GcdOptions(ContrastOptions):
    head_lr: float = Field(default=0.01, gt=0)
    adapter_lr: float = Field(default=0.01, gt=0)


class Gcd(Trained[GcdOptions]):
    Options = GcdOptions
    rejects = False

    def learn(self, run: Run) -> Result:
        task = run.task
        if task.settings.finetune.train != "none":  # Else nothing below could learn.
            self.contrast(run)
        source, target = run.embed_source(), run.embed_target()
        labels = run.labels(np.arange(len(source)))
        runs = (
            semi_supervised_kmeans(source, labels, target, count_novel(task))
            for _ in range(task.settings.clustering.restarts)
        )
        _, nearest, centres = min(runs, key=lambda found: found[0])
        confidence = centre_confidence(array(target), unit_rows(array(centres)))
        return Result(array(nearest), confidence)

    def contrast(self, run: Run) -> None:
        projection = projection_head(run.width)
        for step in run.loop(projection):
            step.descend(contrastive_loss(projection, *draw_views(run)))
