"""Embed a long list of short texts with SigLIP, in about a third of the time.

SigLIP pads a text to 64 positions and computes in the padding, so it cannot be cut off.
But most of those positions move in step with a few others. Only those few are run, and in
each block the keys and values of the rest are predicted from theirs by least squares.
The positions and the predictions come from a sample of the list, and a second sample
checks them against the whole computation.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from crowlib.features.backbones.siglip_text import TextTower

LEAST_TEXTS = 200  # Fewer would not repay the samples.
SAMPLE = 16
SHORT_SHARE = (
    0.95  # The longest texts are run whole, to keep the others' positions few.
)
PADDING_KEPT = (12, 16, 20, 28)  # Tried in turn.
LEAST_COSINE = 0.99


@dataclass(frozen=True)
class Shortcut:
    """Runs the ``kept`` positions, for texts of up to ``length`` tokens.

    Attributes
    ----------
    means : for each block, the usual keys and values, of shape (positions, 2 * width)
    mixes : for each block, how all positions move with the kept ones
    """

    tower: TextTower
    length: int
    kept: list[int]
    means: list[Tensor]
    mixes: list[Tensor]

    def __call__(self, ids: Tensor) -> Tensor:
        short = lengths(self.tower, ids) <= self.length
        rows = self.tower(ids, self.kept, self._memory)
        if not short.all():
            rows[~short] = self.tower(ids[~short])
        return rows

    def _memory(self, number: int, own: Tensor) -> Tensor:
        mean = self.means[number]
        return mean + self.mixes[number] @ (own - mean[self.kept])


def abridge(tower: TextTower, ids: Tensor) -> Callable[[Tensor], Tensor]:
    """Return the quickest stand-in for the tower that is true to it on these texts."""
    if len(ids) < LEAST_TEXTS:
        return tower
    sizes = lengths(tower, ids)
    length = int(sizes.float().quantile(SHORT_SHARE))
    short = ids[sizes <= length][sizes[sizes <= length].argsort(stable=True)]
    sample = short[torch.linspace(0, len(short) - 1, 2 * SAMPLE).long()]
    fitted, checked = sample[1::2], sample[::2]
    means, covariances = _movements(tower, fitted)
    # The first block's keys and values are the same in all padding.
    overall = torch.stack([each / each.trace() for each in covariances[1:]]).sum(dim=0)
    order, truth = list(_most_telling(overall, length)), tower(checked)
    for n_padding in PADDING_KEPT:
        kept = sorted(order[: length + n_padding])
        mixes = [_regression(covariance, kept) for covariance in covariances]
        shortcut = Shortcut(tower, length, kept, means, mixes)
        if cosine_similarity(shortcut(checked), truth).mean() >= LEAST_COSINE:
            return shortcut
    return tower


def lengths(tower: TextTower, ids: Tensor) -> Tensor:
    return (ids != tower.padding).sum(dim=1)


def _movements(tower: TextTower, ids: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """Measure each block's mean keys and values, and the positions' covariance."""
    means, covariances = [], []

    def record(number: int, own: Tensor) -> Tensor:
        means.append(own.mean(dim=0))
        moves = (own - means[-1]).transpose(0, 1).flatten(1).double()
        covariances.append(moves @ moves.T)
        return own

    tower(ids, memory=record)
    return means, covariances


def _most_telling(covariance: Tensor, length: int) -> Iterator[int]:
    """Yield the words' positions and the last, then whichever explains most of the rest."""
    needed, unused = [*range(length), len(covariance) - 1], set(range(len(covariance)))
    while unused:
        variances = covariance.diagonal().clamp(min=1e-9)
        gains = (covariance.square().sum(dim=0) / variances).tolist()
        yield (best := needed.pop() if needed else max(unused, key=gains.__getitem__))
        unused.discard(best)
        explained = covariance[best].outer(covariance[best]) / variances[best]
        covariance = covariance - explained


def _regression(covariance: Tensor, kept: list[int]) -> Tensor:
    mix = covariance[:, kept] @ covariance[kept][:, kept].pinverse()
    mix[kept] = torch.eye(len(kept)).to(mix)
    return mix.float()
