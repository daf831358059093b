"""An approximation of NCDDA (Yu, Ikami, Irie & Aizawa, AAAI 2022).

Only the idea and the mutual information follow that paper. The initial rows, the
prototype loss and the weights are our reconstruction.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from crowlib.core.arrays import Floats, group_sums, unit_rows
from crowlib.methods.base import Result, Task
from crowlib.methods.baselines.training.layers import CosineHead
from crowlib.methods.baselines.training.loop import (
    Run,
    Trained,
    array,
    best_output,
    evaluated,
)
from crowlib.methods.baselines.training.losses import entropy
from crowlib.methods.baselines.training.options import Training
from crowlib.methods.baselines.training.rejection import cluster, count_novel

ROUNDS = 5


def initial_rows(task: Task) -> Floats:
    """Compute the source's class means, then the target centres least like any of them."""
    means = unit_rows(group_sums(task.source.features, task.labels, task.n_seen))
    centres = cluster(task.target.features, task.n_classes, task)[1]
    order = (centres @ means.T).max(axis=1).argsort(kind="stable")
    return np.concatenate([means, centres[order[: count_novel(task)]]])


def information_loss(logits: Tensor, usage: Tensor) -> Tensor:
    """Minus the mutual information; ``usage`` is the running mean prediction."""
    return entropy(logits).mean() + logits.softmax(1).mean(0) @ usage.log()


class Ncdda(Trained[Training]):
    rejects = False

    def learn(self, run: Run) -> Result:
        task, start = run.task, torch.as_tensor(initial_rows(run.task))
        head = CosineHead(run.width, len(start))
        head.weight.detach().copy_(start)
        memory, usage = run.embed_target(), torch.ones(len(start)) / len(start)
        for step in run.loop(head):
            if step.starts_round(ROUNDS):
                clusterings = [
                    [*map(torch.as_tensor, cluster(array(memory), k, task, restarts=1))]
                    for k in (task.n_classes, 2 * task.n_classes)
                ]
            source_rows, target_rows = run.source_rows(), run.target_rows()
            source, target = run.encode(
                run.source(source_rows), run.target(target_rows)
            )
            logits, rows = head(target), torch.as_tensor(target_rows)
            usage = usage.lerp(logits.detach().softmax(1).mean(0), 0.1)
            prototypical = sum(
                cross_entropy(target @ centres.T / 0.1, clusters[rows]) / 2
                for clusters, centres in clusterings
            )
            step.descend(
                cross_entropy(head(source), run.labels(source_rows))
                + 0.5 * (prototypical + information_loss(logits, usage))
            )
            memory[rows] = target.detach()
        return best_output(evaluated(head, run.embed_target()), run.n_seen)
