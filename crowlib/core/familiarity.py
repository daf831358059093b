"""Recognise images that resemble no class, with a limit set by the data."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints, group_sums, row_blocks, unit_rows

FALSE_ALARM_RATE = 0.05
MIN_CALIBRATION_ROWS = 5


@dataclass(frozen=True)
class Familiarity:
    """An image is familiar if its cosine to some centre reaches that centre's floor.

    Attributes
    ----------
    centres : array of shape (c, d), unit rows
        The mean of each class in each domain.
    floors : array of shape (c,)
    """

    centres: Floats
    floors: Floats

    def unfamiliar(self, features: Floats) -> Bools:
        blocks = row_blocks(len(features))
        return np.concatenate(
            [(features[b] @ self.centres.T < self.floors).all(axis=1) for b in blocks]
        )


def calibrate(
    source: Floats, labels: Ints, target: Floats, predicted: Ints
) -> Familiarity:
    """Give each domain the floor that all but 5% of its own images reach.

    A domain with too few images to tell borrows the other's floor.
    """
    centres, scores = zip(
        _held_out(source, labels), _held_out(target, predicted), strict=True
    )
    pooled = np.concatenate(scores)
    if len(pooled) < MIN_CALIBRATION_ROWS:
        # Only the distance between the domains is left to go by.
        pooled = (target @ centres[0].T).max(axis=1)
    samples = [own if len(own) >= MIN_CALIBRATION_ROWS else pooled for own in scores]
    floors = [np.quantile(sample, FALSE_ALARM_RATE) for sample in samples]
    sizes = [len(rows) for rows in centres]
    # The margin keeps rounding from flagging a copy of an image that set the floor.
    return Familiarity(np.concatenate(centres), np.repeat(floors, sizes) - 1e-3)


def _held_out(features: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """The class means, and each row's best cosine to them when it is left out of its own.

    Rows that are alone in their class get no score.
    """
    _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = group_sums(features, groups, len(sizes))
    centres = unit_rows(sums)
    scores = np.empty(len(features), np.float32)
    for block in row_blocks(len(features)):
        rows, own = features[block], groups[block]
        cosines = rows @ centres.T
        others = unit_rows(sums[own] - rows)
        cosines[np.arange(len(rows)), own] = (others * rows).sum(axis=1)
        scores[block] = cosines.max(axis=1)
    return centres, scores[sizes[groups] > 1]
