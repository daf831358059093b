"""STUN: Stochastic Binary Network for UniDA (Jain & Das, WACV 2024)."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import linear, softplus

from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import FEATURE_SCALE, hidden_width
from crowlib.methods.baselines.training.loop import Run, Trained, evaluated
from crowlib.methods.baselines.training.losses import one_vs_all, open_entropy, pairs
from crowlib.methods.baselines.training.options import Threshold, Training

DRAWS = 10


class StochasticHead(nn.Module):
    """Binary classifiers whose weights are drawn anew in each training pass.

    The biases are on the scale of the features, as `ovanet.OpenHead`'s are. Otherwise they
    hardly move, and centred features have no mean that could act as one.
    """

    def __init__(self, width: int, n_seen: int) -> None:
        super().__init__()
        self.mean = nn.Linear(width, 2 * n_seen)
        self.spread = nn.Linear(width, 2 * n_seen)
        for parameter in (*self.mean.parameters(), self.spread.bias):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        """Logits of shape (n, 2, S): from one draw, or from the mean in evaluation."""
        if self.training:
            return self.sample(features)[:, 0]
        return pairs(linear(features, self.mean.weight, FEATURE_SCALE * self.mean.bias))

    def sample(self, features: Tensor, draws: int = 1) -> Tensor:
        """Logits of shape (n, draws, 2, S)."""
        weight, bias = (
            mean.addcmul(spread, torch.randn(draws, *mean.shape)).flatten(0, 1)
            for mean, spread in zip(
                self.mean.parameters(), self.spread.parameters(), strict=True
            )
        )
        logits = linear(features, weight, FEATURE_SCALE * bias)
        return pairs(logits.unflatten(1, (draws, -1)))


def confidence(draws: Tensor) -> Tensor:
    """Compute the best class's inlier probability, after averaging over the draws."""
    return draws.softmax(2)[:, :, 0].mean(1).amax(1)


def sharpened(weak: Tensor) -> Tensor:
    """Return the targets q, for logits of shape (n, 2, S) from the selected rows alone."""
    logs = weak.log_softmax(1)
    return (logs - logs.logsumexp(0) / 2).softmax(1)


def consistency_loss(weak: Tensor, strong: Tensor) -> Tensor:
    """Compute the strong view's cross-entropy to the weak view's sharpened output."""
    if not len(weak):
        return strong.sum()
    return -(sharpened(weak) * strong.log_softmax(1)).sum(1).mean()


def reverse_gradient(features: Tensor, progress: float) -> Tensor:
    """Pass values through, and negate their gradient, more strongly as the run goes on."""
    strength = 2 / (1 + math.exp(-10 * progress)) - 1
    return features.detach() - strength * (features - features.detach())


def adversarial_loss(logits: Tensor, weights: Tensor, n_source: int) -> Tensor:
    """Compute the weighted loss of telling the leading source rows from the target's."""
    source = weights[:n_source] * softplus(-logits[:n_source])
    target = weights[n_source:] * softplus(logits[n_source:])
    return source.mean() + target.mean()


def discriminator(width: int) -> nn.Module:
    hidden = hidden_width(1024, width)
    return nn.Sequential(
        *(nn.Linear(width, hidden), nn.ReLU(), nn.Dropout()),
        *(nn.Linear(hidden, hidden), nn.ReLU(), nn.Dropout()),
        nn.Linear(hidden, 1),
    )


class StunOptions(Training, Threshold):
    head_lr: float = Field(default=0.003, gt=0)
    adapter_lr: float = Field(default=0.001, gt=0)
    entropy_weight: float = Field(default=0.5, ge=0)
    adversarial_weight: float = Field(default=0.1, ge=0)
    consistency_weight: float = Field(default=0.05, ge=0)
    selection: bool = True


class Stun(Trained[StunOptions]):
    Options = StunOptions

    def learn(self, run: Run) -> Result:
        options = self.options
        head, critic = StochasticHead(run.width, run.n_seen), discriminator(run.width)
        for step in run.loop(head, critic):
            rows, target_rows = run.source_rows(), run.target_rows()
            views = [run.target(target_rows, view) for view in ("weak", "strong")]
            source, weak, strong = (
                FEATURE_SCALE * batch for batch in run.encode(run.source(rows), *views)
            )
            both, logits = torch.cat([source, weak]), head(weak)
            with torch.no_grad():
                weights = confidence(head.sample(both, DRAWS))
            chosen = weights[len(rows) :] >= (0.5 if options.selection else 0)
            domains = critic(reverse_gradient(both, step.progress))[:, 0]
            consistency = consistency_loss(logits[chosen], head(strong[chosen]))
            step.descend(
                one_vs_all(head(source), run.labels(rows))
                + options.entropy_weight * open_entropy(logits)
                + options.adversarial_weight
                * adversarial_loss(domains, weights, len(rows))
                + options.consistency_weight * consistency
            )
        features = run.embed_target()
        logits = evaluated(head, FEATURE_SCALE * features)
        inlier = (logits[:, 0] - logits[:, 1]).double().sigmoid()
        rejected = inlier.amax(1) < 0.5 * options.threshold_scale
        return run.discover(features, inlier, rejected, 1 - inlier.amax(1))
