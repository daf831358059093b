"""Find the examples whose labels look wrong, since each would blur two classes."""

import numpy as np
from scipy.special import softmax

from crowlib.clustering.graph import links, neighbours
from crowlib.core.arrays import Floats, Ints, left_out_cosines, unit_rows
from crowlib.methods.crow_plus.recipe import Recipe
from crowlib.methods.crow_plus.sample import source_parts

SCALES = 2 ** np.arange(
    1, 7, 0.5, dtype=np.float32
)  # The labels' likelihood picks one.


def likelier_labels(
    source: Floats, labels: Ints, recipe: Recipe, rng: np.random.Generator
) -> Ints:
    """Give each example its label or, if that is probably wrong, the likeliest class."""
    result = labels.copy()
    for part in source_parts(labels, rng, recipe):
        classes, codes = np.unique(labels[part], return_inverse=True)
        if len(classes) > 1 and len(part) > 2 * len(classes):
            result[part] = classes[_relabel(source[part], codes, recipe)]
    return result


def _relabel(rows: Floats, labels: Ints, recipe: Recipe) -> Ints:
    """Fit by EM a model in which a share of the labels name another class at random.

    The other examples predict each one's class. Its neighbours have a say, so that two
    examples of an unusual look vouch for each other. A class keeps all its labels if
    it has under three, or if most would have to go.
    """
    rows, sizes = unit_rows(rows - rows.mean(axis=0)), np.bincount(labels)
    own, tested = labels[:, None] == np.arange(len(sizes)), sizes[labels] > 2
    graph = links(neighbours(rows, recipe.vouching_neighbours))
    trust, wrong = np.ones(len(rows), np.float32), recipe.wrong_share
    for _ in range(recipe.rounds):
        shares = own * trust[:, None]
        cosines, votes = left_out_cosines(rows, shares), graph @ shares
        votes *= recipe.vouching_weight / votes.sum(axis=1, keepdims=True).clip(1e-6)
        noise = np.where(own, 1 - wrong, wrong / (len(sizes) - 1)).astype(np.float32)
        joints = ((softmax(s * cosines, axis=1) + votes) * noise for s in SCALES)
        joint = max(joints, key=lambda p: np.log(p[tested].sum(axis=1)).sum())
        trust = np.where(tested, joint[own] / joint.sum(axis=1), np.float32(1))
        wrong = ((1 - trust).sum() + recipe.wrong_share) / (tested.sum() + 1)
    suspect = trust < 1 / 2
    suspect &= (2 * np.bincount(labels, suspect) <= sizes)[labels]
    return np.where(suspect, (joint * ~own).argmax(axis=1), labels)
