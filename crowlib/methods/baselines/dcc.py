"""DCC: Domain Consensus Clustering (Li, Kang, Zhu, Wei & Yang, CVPR 2021)."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.base import Result
from crowlib.methods.baselines.training.layers import Bottleneck
from crowlib.methods.baselines.training.loop import Run, Trained, array, evaluated
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.baselines.training.rejection import centre_confidence, cluster

ROUNDS, SOURCE_ONLY_ROUNDS = 17, 2


class DccOptions(Training):
    """A batch has ``groups`` classes or clusters, of ``group_size`` images each."""

    head_lr: float = Field(default=0.003, gt=0)
    adapter_lr: float = Field(default=0.0001, gt=0)
    groups: int = Field(default=10, ge=1)
    group_size: int = Field(default=3, ge=1)


def mutual_pairs(cosines: Floats) -> tuple[Ints, Ints]:
    """Return the classes (rows) and clusters (columns) that are each other's nearest."""
    nearest = cosines.argmax(axis=1)
    classes = np.flatnonzero(cosines.argmax(axis=0)[nearest] == np.arange(len(cosines)))
    return classes, nearest[classes]


def discrepancies(source: Tensor, target: Tensor) -> Tensor:
    """Compute the MMD between all source and target groups, both of shape (m, n, k)."""
    m, n, _ = source.shape
    rows = torch.cat([source, target]).flatten(0, 1)
    lengths = rows.square().sum(1)
    squared = (lengths[:, None] + lengths - 2 * rows @ rows.T).clamp_min(0)
    blocks = squared.view(2 * m, n, 2 * m, n).transpose(1, 2).flatten(2)
    within = blocks.diagonal().T
    parts = torch.stack(
        torch.broadcast_tensors(within[:m, None], within[None, m:], blocks[:m, m:])
    )
    total = (parts[0] + parts[1] + 2 * parts[2]).detach().sum(2, keepdim=True)
    bandwidth = (total / (2 * n * (2 * n - 1))).clamp_min(1e-5)
    widths = 2.0 ** torch.arange(-2, 3)
    kernels = torch.exp(-(parts / bandwidth)[..., None] / widths).sum(4).mean(3)
    return kernels[0] + kernels[1] - 2 * kernels[2]


def cdd_loss(distances: Tensor, n_matched: int) -> Tensor:
    """Draw a class to its own cluster, and push it from the other matched ones."""
    own = distances.trace()
    others = (distances.sum() - own) / max(n_matched * (n_matched - 1), 1)
    return own / n_matched - others


@dataclass(frozen=True)
class Consensus:
    """Each target row's cluster, a prototype per cluster, and the matched pairs."""

    clusters: Ints
    bank: Tensor
    classes: Ints
    matched: Ints


def find_consensus(run: Run, bottleneck: nn.Module, group_size: int) -> Consensus:
    source = unit_rows(array(evaluated(bottleneck, run.embed_source())))
    target = unit_rows(array(evaluated(bottleneck, run.embed_target())))
    means = unit_rows(group_sums(source, run.task.labels, run.n_seen))
    clusters, centres = cluster(target, run.task.n_classes, run.task, restarts=2)
    classes, matched = mutual_pairs(means @ centres.T)
    large = np.bincount(clusters)[matched] > group_size
    return Consensus(clusters, torch.as_tensor(centres), classes[large], matched[large])


def draw_groups(run: Run, owners: Ints, groups: Ints, size: int) -> Ints:
    """Draw ``size`` rows from each group in turn; a small group repeats its rows."""
    members = (np.flatnonzero(owners == group) for group in groups)
    rows = [np.resize(m[run.draw(len(m), size)], size) for m in members]
    return np.array(rows, np.int64).ravel()


def prototype_loss(features: Tensor, clusters: Tensor, bank: Tensor) -> Tensor:
    """Move the bank towards the groups of unit rows (m, n, k), then classify them."""
    means = normalize(features.detach().mean(1))
    kept = (bank[clusters] * means).sum(1, keepdim=True)
    bank[clusters] = normalize(kept * bank[clusters] + (1 - kept) * means)
    owners = clusters.repeat_interleave(features.shape[1])
    return cross_entropy(features.flatten(0, 1) @ bank.T / 0.1, owners)


def adaptation_loss(
    run: Run,
    heads: nn.Sequential,
    found: Consensus,
    progress: float,
    options: DccOptions,
) -> Tensor:
    (bottleneck, classifier), size = heads, options.group_size
    pairs = run.draw(len(found.classes), options.groups)
    groups = run.draw(len(found.bank), options.groups)
    rows = run.source_rows()
    paired = draw_groups(run, run.task.labels, found.classes[pairs], size)
    chosen = np.concatenate([found.matched[pairs], groups])
    features = run.encode(
        run.source(np.concatenate([rows, paired])),
        run.target(draw_groups(run, found.clusters, chosen, size)),
    )
    sizes = [len(rows), len(paired), len(paired), size * len(groups)]
    plain, source, target, clustered = bottleneck(torch.cat(features)).split(sizes)
    shape = (-1, size, plain.shape[1])
    loss = cross_entropy(classifier(plain), run.labels(rows))
    loss += math.exp(-3 * (1 - 0.6 * progress)) * prototype_loss(
        normalize(clustered).view(shape), torch.as_tensor(groups), found.bank
    )
    if len(pairs):
        distances = discrepancies(source.view(shape), target.view(shape))
        loss += cross_entropy(classifier(source), run.labels(paired))
        loss += 0.1 * cdd_loss(distances, len(found.classes))
    return loss


class Dcc(Trained[DccOptions]):
    Options = DccOptions
    rejects = False

    def learn(self, run: Run) -> Result:
        bottleneck = Bottleneck(run.width)
        heads = nn.Sequential(bottleneck, nn.Linear(bottleneck.outputs, run.n_seen))
        options, found = self.options, None
        for step in run.loop(heads):
            warm = step.progress * ROUNDS >= SOURCE_ONLY_ROUNDS
            if warm and step.starts_round(ROUNDS):
                found = find_consensus(run, bottleneck, options.group_size)
            if found:
                step.descend(adaptation_loss(run, heads, found, step.progress, options))
            else:
                rows = run.source_rows()
                logits = heads(*run.encode(run.source(rows)))
                step.descend(cross_entropy(logits, run.labels(rows)))
        found = found or find_consensus(run, bottleneck, options.group_size)
        features = evaluated(bottleneck, run.embed_target())
        scores = array(evaluated(heads[1], features).softmax(1))
        return label(array(normalize(features)), scores, found)


def label(features: Floats, scores: Floats, found: Consensus) -> Result:
    """Label matched clusters by the classifier, and make each other a novel class."""
    bank = array(found.bank)
    nearest = (features @ bank.T).argmax(axis=1)
    novel = ~np.isin(np.arange(len(bank)), found.matched)
    codes = scores.shape[1] + np.cumsum(novel) - 1
    rejected = novel[nearest]
    return Result(
        np.where(rejected, codes[nearest], scores.argmax(axis=1)),
        np.where(rejected, centre_confidence(features, bank), scores.max(axis=1)),
        arrays={"rejected": rejected},
    )
