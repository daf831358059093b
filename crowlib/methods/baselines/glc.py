"""GLC: Upcycling Models under Domain and Category Shift (Qu et al., CVPR 2023)."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot
from torch.nn.utils.parametrizations import weight_norm

from crowlib.methods.base import Result, Task
from crowlib.methods.baselines.training.layers import Bottleneck
from crowlib.methods.baselines.training.loop import Run, Trained, array, evaluated
from crowlib.methods.baselines.training.losses import entropy_share
from crowlib.methods.baselines.training.options import Threshold, Training
from crowlib.methods.baselines.training.rejection import cluster

NEIGHBOURS = 4


def pseudo_labels(features: Tensor, probabilities: Tensor, task: Task) -> Tensor:
    """Pseudo-label by one-vs-all clustering: one-hot for seen rows, else uniform.

    Parameters
    ----------
    features : tensor of shape (n, k), unit rows
    probabilities : tensor of shape (n, S)
    """
    n_rows, n_seen = probabilities.shape
    n_clusters = max(task.n_classes, 2)
    n_positive = max(n_rows // n_clusters, 1)
    ranked, order = probabilities.T.sort(descending=True, stable=True)
    prototypes = [features[rows].mean(0) for rows in order[:, :n_positive]]
    cosines, classes = (features @ normalize(torch.stack(prototypes)).T).max(1)
    weights = 0.75 + 0.25 * ranked[:, :n_positive].mean(1)
    negative_cosines = torch.empty(n_rows)
    for code in classes.unique():
        others = array(features[order[code, n_positive:]])
        negatives = torch.as_tensor(cluster(others, n_clusters, task, restarts=1)[1])
        negative_cosines[classes == code] = (
            features[classes == code] @ negatives.T
        ).amax(1)
    accepted = weights[classes] * cosines >= negative_cosines
    return one_hot(classes, n_seen).float().where(accepted[:, None], 1 / n_seen)


def neighbour_votes(
    features: Tensor, rows: Tensor, bank: Tensor, votes: Tensor
) -> Tensor:
    """Compute the mean banked prediction of each row's nearest other rows."""
    cosines = (features @ bank.T).scatter_(1, rows[:, None], -torch.inf)
    return votes[cosines.topk(min(NEIGHBOURS, len(bank) - 1)).indices].mean(1)


def uncertain(logits: Tensor, threshold_scale: float) -> Tensor:
    return entropy_share(logits) > 0.55 * threshold_scale


class GlcOptions(Training, Threshold):
    head_lr: float = Field(default=0.03, gt=0)
    adapter_lr: float = Field(default=0.01, gt=0)
    batch_size: int = Field(default=64, ge=2)
    weight_decay: float = Field(default=1e-3, ge=0)
    rounds: int | None = Field(default=None, ge=1)
    global_weight: float = Field(default=0.3, ge=0)
    bottleneck: int = Field(default=256, ge=1)


class Glc(Trained[GlcOptions]):
    Options = GlcOptions

    def learn(self, run: Run) -> Result:
        bottleneck = Bottleneck(run.width, self.options.bottleneck)
        classifier = weight_norm(nn.Linear(bottleneck.outputs, run.n_seen))
        for step in run.loop(bottleneck, classifier):
            rows = run.source_rows()
            logits = classifier(bottleneck(*run.encode(run.source(rows))))
            step.descend(cross_entropy(logits, run.labels(rows), label_smoothing=0.1))
        self.adapt(run, bottleneck, classifier.requires_grad_(False))
        features = run.embed_target()
        logits = classifier(evaluated(bottleneck, features))
        rejected = uncertain(logits, self.options.threshold_scale)
        return run.discover(
            features, logits.softmax(1), rejected, entropy_share(logits)
        )

    def adapt(self, run: Run, bottleneck: nn.Module, classifier: nn.Module) -> None:
        """Run the second stage, which sees no source image and freezes the classifier."""
        rounds = self.options.rounds
        for step in run.loop(bottleneck, lr_scale=0.1):
            epoch = max(len(run.task.target) // run.batch_size, 1)
            if step.starts_round(rounds) if rounds else step.index % epoch == 0:
                bank = evaluated(bottleneck, run.embed_target())
                bank, votes = normalize(bank), classifier(bank).softmax(1)
                targets = pseudo_labels(bank, votes, run.task)
            target_rows = run.target_rows()
            features = bottleneck(*run.encode(run.target(target_rows)))
            logits, rows = classifier(features), torch.as_tensor(target_rows)
            features = normalize(features.detach())
            local = neighbour_votes(features, rows, bank, votes)
            bank[rows], votes[rows] = features, logits.detach().softmax(1)
            step.descend(
                self.options.global_weight * cross_entropy(logits, targets[rows])
                + cross_entropy(logits, local)
            )
