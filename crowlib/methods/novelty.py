"""Fit the novelty score to any method's labels, without target labels."""

import numpy as np
from scipy.special import logit

from crowlib.core.arrays import Floats, Ints
from crowlib.core.novelty import NoveltyScorer, evidence
from crowlib.methods.crow_plus.discovery import prepare
from crowlib.methods.crow_plus.labels import class_means
from crowlib.methods.crow_plus.recipe import RECIPE
from crowlib.methods.crow_plus.sample import sample_size
from crowlib.methods.crow_plus.space import Space


def fit_novelty(
    source: Floats, labels: Ints, target: Floats, predicted: Ints, seed: int
) -> NoveltyScorer:
    """Score novelty in the space that crow-plus would use."""
    size = sample_size(2 * (int(labels.max()) + 1))
    space, _ = prepare(source, labels, target, size, RECIPE, seed)
    return novelty_in(space, target, predicted)


def novelty_in(space: Space, target: Floats, predicted: Ints) -> NoveltyScorer:
    """Average each class in the space, and calibrate by hiding known classes."""
    every = len(target) // (2 * len(space.target)) + 1
    # A sample will do, if it has a row of each class.
    kept = np.union1d(np.arange(0, len(target), every), np.unique(predicted, True)[1])
    rows, codes = space.embed(target[kept]), predicted[kept]
    means, known = class_means(space, rows, codes, RECIPE), codes < len(space.classes)
    shown, hidden = 2.0, 2.0  # Without a known class, everything is novel.
    if len(space.classes):
        rows, codes = (
            (rows[known], codes[known]) if known.any() else (space.source, space.labels)
        )
        shown, hidden = _usual_evidence(rows @ space.classes.T, rows @ means.T, codes)
    slope = 2 * logit(1 - RECIPE.usual_novelty) / max(shown - hidden, RECIPE.least_gap)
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
