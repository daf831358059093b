"""Losses that more than one baseline uses."""

import math

import torch
from torch import Tensor


def entropy(logits: Tensor, dim: int = -1) -> Tensor:
    """Compute the entropy of the softmax along ``dim``, which is summed away."""
    logs = logits.log_softmax(dim)
    return -(logs.exp() * logs).sum(dim)


def entropy_share(logits: Tensor) -> Tensor:
    """Give each row's entropy as a share of the largest that it could be."""
    return entropy(logits) / math.log(logits.shape[1])


def pairs(logits: Tensor) -> Tensor:
    """Read 2S logits as S (in, out) pairs, of shape (..., 2, S)."""
    return logits.unflatten(-1, (2, -1))


def one_vs_all(logits: Tensor, labels: Tensor) -> Tensor:
    """OVANet's loss: the true class accepts, and the likeliest other class refuses.

    Parameters
    ----------
    logits : tensor of shape (n, 2, S), from `pairs`
    labels : tensor of shape (n,)
    """
    accept, refuse = (-logits.log_softmax(1)).unbind(1)
    truth = labels[:, None]
    hardest = refuse.scatter(1, truth, -torch.inf).amax(1)
    return (accept.gather(1, truth).mean() + hardest.mean()) / 2


def open_entropy(logits: Tensor) -> Tensor:
    """Compute the mean entropy of the pairs, for logits of shape (n, 2, S)."""
    return entropy(logits, 1).mean()


def without_self(similarities: Tensor) -> Tensor:
    """Set the diagonal of a square matrix to minus infinity."""
    own = torch.eye(len(similarities), dtype=torch.bool)
    return similarities.masked_fill(own, -torch.inf)
