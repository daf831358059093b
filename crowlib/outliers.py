"""Recognise images that resemble no class, known or new, with a limit set by the data."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Floats, Ints, group_sums, row_blocks, unit_rows
from crowlib.core.copies import first_copies

FALSE_ALARM_RATE = 0.05
MIN_CALIBRATION_ROWS = 5
MIN_CLASS_ROWS = 3  # Fewer target images may be outliers themselves, such as a blank.
MARGIN = 1e-3  # Keeps rounding from flagging a copy of an image that set a floor.


@dataclass(frozen=True)
class OutlierDetector:
    """An image is an outlier if its cosine to every centre is below that centre's floor.

    Attributes
    ----------
    centres : array of shape (c, d), unit rows
        The mean of each class in each domain.
    floors : array of shape (c,)
    """

    centres: Floats
    floors: Floats

    def resemblance(self, features: Floats) -> Floats:
        """Return 1 for an ordinary image, and less the further out an outlier lies."""
        ratios = [
            ((1 - self.floors) / (1 - features[b] @ self.centres.T).clip(1e-6)).max(
                axis=1
            )
            for b in row_blocks(len(features))
        ]
        return np.concatenate(ratios).clip(0, 1) ** 2


def fit_outlier_detector(
    source: Floats, labels: Ints, target: Floats, predicted: Ints
) -> OutlierDetector:
    """Give each domain the floor that all but 5% of its own images reach.

    A domain with too few images to tell borrows the other's floor.
    """
    distinct = first_copies(target) == np.arange(len(target))
    counted = np.bincount(predicted, distinct)[predicted] >= MIN_CLASS_ROWS
    domains = [_held_out(source, labels, np.arange(len(source)))]
    if counted.any():
        domains.append(_held_out(target, predicted, np.flatnonzero(counted & distinct)))
    centres, scores = zip(*domains, strict=True)
    pooled = np.concatenate(scores)
    if len(pooled) < MIN_CALIBRATION_ROWS:
        # Only the distance between the domains is left to go by.
        pooled = (target @ centres[0].T).max(axis=1)
    samples = [own if len(own) >= MIN_CALIBRATION_ROWS else pooled for own in scores]
    floors = [np.quantile(sample, FALSE_ALARM_RATE) - MARGIN for sample in samples]
    sizes = [len(rows) for rows in centres]
    return OutlierDetector(np.concatenate(centres), np.repeat(floors, sizes))


def _held_out(features: Floats, labels: Ints, rows: Ints) -> tuple[Floats, Floats]:
    """Return the rows' class means, and each row's best cosine to them.

    A row is left out of its own class's mean, and gets no score if it is alone there.
    """
    _, groups, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    blocks = list(row_blocks(len(rows)))
    sums = np.zeros((len(sizes), features.shape[1]), np.float32)
    for block in blocks:
        sums += group_sums(features[rows[block]], groups[block], len(sizes))
    centres, scores = unit_rows(sums), np.empty(len(rows), np.float32)
    for block in blocks:
        part, own = features[rows[block]], groups[block]
        cosines = part @ centres.T
        cosines[np.arange(len(part)), own] = (unit_rows(sums[own] - part) * part).sum(
            axis=1
        )
        scores[block] = cosines.max(axis=1)
    return centres, scores[sizes[groups] > 1]
