"""Let single rows change their class, and sum the classes up in prototypes."""

import numpy as np
from scipy.special import softmax

from crowlib.classifier import Classifier
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.methods.crow_plus.fragments import Fragments
from crowlib.methods.crow_plus.space import Space

TEMPERATURE = 0.05
NEIGHBOUR_WEIGHT = 0.1
SOURCE_WEIGHT = 0.3  # Of a known class's source mean, in average classes.
# A cluster with fewer rows has no mean to speak of once a row is left out.
MIN_ROWS = 4
CLASS_MEAN_WEIGHT = 30  # In a fragment's prototype, in rows.
# At this scale the mean confidence is close to the accuracy. Labels do not depend on it.
LOGIT_SCALE = 10.0


def refine(space: Space, fragments: Fragments, codes: Ints, rounds: int) -> Ints:
    """Run soft K-means from the rows' ``codes``, and return their new ones.

    A row is left out of the means that it is compared with, and its neighbours vote.
    """
    used, clusters, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    rows, free = space.target, sizes[clusters] >= MIN_ROWS
    shares = np.eye(len(used), dtype=np.float32)[clusters]
    source_sums = _source_sums(space, fragments, int(used[-1]) + 1)[used]
    vote = NEIGHBOUR_WEIGHT / np.maximum(fragments.graph.sum(axis=1), 1)[:, None]
    for _ in range(rounds):
        sums = shares.T @ rows + source_sums
        products = rows @ sums.T
        squares = (sums**2).sum(axis=1) - 2 * shares * products + shares**2
        scores = (products - shares) / np.sqrt(squares.clip(1e-6))
        scores += vote * (fragments.graph @ shares)
        shares[free] = softmax(scores[free] / TEMPERATURE, axis=1)
    return used[shares.argmax(axis=1)]


def build_classifier(space: Space, fragments: Fragments, codes: Ints) -> Classifier:
    """Give a class a prototype for each of its fragments, drawn towards its mean.

    A known class also keeps its source mean if the target lacks it, for later images.
    """
    n_seen = len(space.classes)
    n_codes = max(int(codes.max()) + 1, n_seen)
    sums = group_sums(space.target, codes, n_codes)
    means = unit_rows(sums + _source_sums(space, fragments, n_codes))
    pairs, parts = np.unique(fragments.of_rows * n_codes + codes, return_inverse=True)
    absent = np.setdiff1d(np.arange(n_seen), codes)
    owners = np.concatenate([pairs % n_codes, absent])
    prototypes = group_sums(space.target, parts, len(owners))
    prototypes = unit_rows(prototypes + CLASS_MEAN_WEIGHT * means[owners])
    return Classifier(
        prototypes, owners, n_seen, LOGIT_SCALE, space.centre, space.projection
    )


def _source_sums(space: Space, fragments: Fragments, n_codes: int) -> Floats:
    sums = SOURCE_WEIGHT * fragments.class_size * space.classes
    return np.pad(sums, ((0, max(n_codes - len(sums), 0)), (0, 0)))
