"""Fit the novelty score to any method's labels, without target labels."""

import numpy as np
from scipy.special import logit

from crowlib.core.arrays import Floats, Ints, group_sums, row_blocks, unit_rows
from crowlib.core.novelty import NoveltyScorer, evidence
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.refine import SOURCE_WEIGHT
from crowlib.methods.crow_plus.space import fit_space

CALIBRATION_ROWS = 4096
# The median image of a known class scores this, and 1 less this once its class is hidden.
USUAL_NOVELTY = 0.05
LEAST_GAP = 0.1


def fit_novelty(
    source: Floats, labels: Ints, target: Floats, predicted: Ints, seed: int
) -> NoveltyScorer:
    """Average each class in crow-plus's space, and calibrate by hiding known classes."""
    n_classes = len(np.unique(predicted))
    space = fit_space(source, labels, target, n_classes, Recipe(), seed)
    n_seen = len(space.classes)
    sums = np.zeros((max(n_seen, predicted.max() + 1), target.shape[1]), np.float32)
    sums[:n_seen] = SOURCE_WEIGHT * len(target) / n_classes * space.classes
    for block in row_blocks(len(target)):
        sums += group_sums(space.embed(target[block]), predicted[block], len(sums))
    means = unit_rows(sums)
    known = np.flatnonzero(predicted < n_seen)
    known = known[:: len(known) // CALIBRATION_ROWS + 1]
    rows, codes = space.source, space.labels
    if len(known):
        rows, codes = space.embed(target[known]), predicted[known]
    shown, hidden = _usual_evidence(rows @ space.classes.T, rows @ means.T, codes)
    slope = 2 * logit(1 - USUAL_NOVELTY) / max(shown - hidden, LEAST_GAP)
    midpoint = (shown + hidden) / 2
    return NoveltyScorer(
        space.centre, space.projection, space.classes, means, midpoint, float(slope)
    )


def _usual_evidence(source: Floats, target: Floats, codes: Ints) -> tuple[float, float]:
    """Return known rows' median evidence, and that if each one's class were a new one."""
    known, novel = np.hsplit(target, [source.shape[1]])
    own = codes[:, None] == np.arange(source.shape[1])
    shown = evidence(source, known, novel)
    hidden = evidence(source * ~own, known * ~own, np.column_stack([novel, known[own]]))
    return float(np.median(shown)), float(np.median(hidden))
