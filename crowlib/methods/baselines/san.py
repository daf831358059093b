"""SAN: soft contrastive learning and an all-in-one classifier (Zang et al., 2023)."""

import math

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, logsigmoid

from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import (
    FEATURE_SCALE,
    CosineHead,
    hidden_width,
)
from crowlib.methods.baselines.training.loop import Run, Trained, evaluated
from crowlib.methods.baselines.training.losses import open_entropy, pairs, without_self
from crowlib.methods.baselines.training.options import Training

KEPT_CLASSES = 20
# The hidden layers train slowly and their sigmoids saturate, so they are nearly a random
# binary code of the features. With only one bit per feature it rejects far worse.
WIDENING = 3
# A step moves the logits in proportion to the hidden width. The rates are for this one.
RATE_WIDTH = 384
# The contrast is a mean over all pairs of views, few of which are alike. So it works over
# the authors' 10,000 steps, long after the source's losses have settled, and a short run
# must weigh it more. The projection, which it shapes, trains faster for the same reason.
CONTRAST_GAIN = 10_000 / 500
PROJECTION_RATE = 0.1


def all_in_one_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Let the in and out logits, of shape (n, 2, S), compete in one softmax."""
    ranking = logits[:, 0].detach().scatter(1, labels[:, None], torch.inf)
    kept = ranking.topk(min(KEPT_CLASSES, logits.shape[2])).indices  # The truth leads.
    logits = logits.gather(2, kept[:, None].expand(-1, 2, -1))
    inside, outside = pairs(logits.flatten(1).log_softmax(1)).unbind(1)
    lead = inside.amax(1).exp() - outside.amax(1).exp()
    return -(inside[:, 0] + outside[:, 1:].amin(1) + 1.4 * logsigmoid(lead)).mean() / 3


def outliers(logits: Tensor) -> Tensor:
    """Mark the rows whose largest logit, over all classes, is an out logit."""
    inside, outside = logits.amax(2).unbind(1)
    return outside >= inside


def squared_distances(rows: Tensor) -> Tensor:
    lengths = rows.square().sum(1)
    return (lengths[:, None] + lengths - 2 * rows @ rows.T).clamp_min(0)


def nearest_distances(distances: Tensor) -> Tensor:
    return -without_self(-distances.detach()).amax(1)


def similarity(distances: Tensor, freedom: int) -> Tensor:
    """Compute a Student-t kernel k of squared distances, made symmetric as 2k - k^2."""
    peak = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    kernel = 2 * peak**2 / freedom * (1 + distances / freedom) ** -(freedom + 1)
    return kernel * (2 - kernel)


def soft_contrast(distances: Tensor, projections: Tensor, spread: float) -> Tensor:
    """Make the projections of 2n views as similar as their n first views are."""
    nudge = nearest_distances(distances) / 10_000
    nudge = torch.cat([torch.zeros_like(nudge), nudge])
    wanted = similarity((distances.repeat(2, 2) + nudge[:, None] + nudge) / spread, 100)
    found = similarity(squared_distances(projections), 10).clamp(1e-12, 1 - 1e-6)
    losses = wanted * found.log() + (1 - wanted) * (1 - found).log()
    return -losses.fill_diagonal_(0).mean()


class SanOptions(Training):
    head_lr: float = Field(default=0.003, gt=0)
    adapter_lr: float = Field(default=0.001, gt=0)
    all_in_one_weight: float = Field(default=0.7, ge=0)
    contrast_weight: float = Field(default=0.6, ge=0)
    entropy_weight: float = Field(default=0.4, ge=0)


class San(Trained[SanOptions]):
    Options = SanOptions

    def learn(self, run: Run) -> Result:
        hidden, width = (hidden_width(n, WIDENING * run.width) for n in (4096, 2048))
        projection = nn.Sequential(
            nn.Linear(run.width, hidden),
            nn.BatchNorm1d(hidden),
            nn.LeakyReLU(),
            nn.Linear(hidden, width),
        )
        classifier = nn.Sequential(
            CosineHead(width, width, scattered=True),
            nn.Sigmoid(),
            nn.Linear(width, 2 * run.n_seen, bias=False),
        )
        nn.init.zeros_(classifier.get_parameter("2.weight"))
        options, spread = self.options, 0.0
        slow: dict[nn.Module, float] = {projection: PROJECTION_RATE}
        for step in run.loop(classifier, slow=slow, lr_scale=RATE_WIDTH / width):
            rows, target_rows = run.source_rows(), run.target_rows()
            views = [run.target(target_rows, view) for view in ("weak", "weak2")]
            features = FEATURE_SCALE * torch.cat(run.encode(run.source(rows), *views))
            projected, labels = projection(features), run.labels(rows)
            first = slice(len(rows), len(rows) + len(target_rows))
            logits = pairs(classifier(projected[: first.stop]))
            distances = squared_distances(features[first])
            spread = spread or float(nearest_distances(distances).median()) + 1e-3
            step.descend(
                cross_entropy(logits[: len(rows), 0], labels)
                + options.all_in_one_weight
                * all_in_one_loss(logits[: len(rows)], labels)
                + CONTRAST_GAIN
                * options.contrast_weight
                * soft_contrast(distances, projected[len(rows) :], spread)
                + options.entropy_weight * open_entropy(logits[first])
            )
        features = run.embed_target()
        network = nn.Sequential(projection, classifier)
        logits = pairs(evaluated(network, FEATURE_SCALE * features))
        scores, novelty = logits[:, 0].softmax(1), logits.amax(2).softmax(1)[:, 1]
        return run.discover(features, scores, outliers(logits), novelty)
