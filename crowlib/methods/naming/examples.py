"""Find in the target what a class's name stands for, to serve as examples of the class.

A text's embedding lies far from every image's, and makes a poor example itself. The images
that it suits best need not cover the class, which crow-plus grows from them.
"""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from crowlib.clustering.graph import smooth
from crowlib.core.arrays import Bools, Floats, Ints, group_means, unit_rows
from crowlib.core.vocabulary import Vocabulary
from crowlib.methods.crow_plus.recipe import RECIPE
from crowlib.methods.crow_plus.sample import sample_size, sample_target
from crowlib.methods.crow_plus.space import fit_space
from crowlib.methods.naming.suggestions import MARGIN, discounted

CLASSES_PER_NAME = 2  # A first guess, which only sizes the sample and the cores.
CORE_SHARE = 1 / 4  # Of an average class: the images that a name suits best.
# An image counts less for a name by this share of its soft maximum over all names.
RIVALRY, TEMPERATURE = 0.5, 0.2
MAX_EXAMPLES = 12
# A name is absent if its core prefers it to a generic word by under this share of the
# leads of the clearest names, or of its own lead on its labelled images.
LEAST_LEAD, LEAST_OWN_LEAD = 0.25, 0.6
WORD = re.compile(r"[^\W\d_]{2}")
LEAST_TELLING = 0.5  # The share of names that must be the best for their own class.
FEW_EXAMPLES = 3  # A class with as many labelled images is left as it is.


@dataclass(frozen=True)
class Examples:
    """Unit rows with their classes' codes, and which classes' names found images."""

    rows: Floats
    labels: Ints
    found: Bools


def examples_from_names(names: Vocabulary, target: Floats, seed: int) -> Examples:
    """Stand in for a source. A name that suits no image is its own example, like none."""
    rng = np.random.default_rng(seed)
    rows = sample_target(target, sample_size(CLASSES_PER_NAME * len(names.names)), rng)
    leads = _smoothed(rows @ (names.embeddings - names.generic).T, rows)
    cores = _cores(discounted(leads))
    best, drawn = _on_cores(leads, cores), rng.permutation(cores)[:MAX_EXAMPLES]
    found = best > LEAST_LEAD * np.quantile(best, 0.9).clip(0)
    groups = [
        rows[drawn[:, code]] if found[code] else names.embeddings[[code]]
        for code in range(len(found))
    ]
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return Examples(np.vstack(groups), labels, found)


def examples_beside_images(
    names: Vocabulary, source: Floats, labels: Ints, target: Floats, seed: int
) -> Examples:
    """Add an example from the target to each class that has few, and a name that fits them.

    It is the mean of the images that are both most like the class's and best suited by
    its name. Names such as ``007`` or ``item 7`` are not used.
    """
    means, rng = unit_rows(group_means(source, labels)), np.random.default_rng(seed)
    rows = sample_target(target, sample_size(CLASSES_PER_NAME * len(means)), rng)
    meanings, looks = names.embeddings - names.generic, means - means.mean(axis=0)
    both = _smoothed(rows @ np.vstack([meanings, looks]).T, rows)
    by_name, by_look = np.hsplit(both, 2)
    likeness = by_look - by_look.mean(axis=0)
    likeness = likeness / max(likeness.std(), 1e-6)
    scores = (discounted(by_name) + likeness) / 2
    cores = _cores(scores)
    # If the target lacks a class, its core is another's, or suits the name much less.
    own_leads = (means * meanings).sum(axis=1)
    used = _describe(names, means) & (np.bincount(labels) < FEW_EXAMPLES)
    used &= _on_cores(by_name, cores) > LEAST_OWN_LEAD * own_leads
    used &= scores[cores].mean(axis=0).argmax(axis=1) == np.arange(len(means))
    added = unit_rows(rows[cores[:, used]].mean(axis=0))
    codes = np.concatenate([labels, np.flatnonzero(used)])
    return Examples(np.vstack([source, added]), codes, used)


def _describe(names: Vocabulary, means: Floats) -> Bools:
    """Mark the names that suit their own class's images about as well as any other does.

    Codes all suit an image about equally, so the list as a whole must also tell its
    classes apart.
    """
    cosines = means @ names.embeddings.T
    scores = discounted(cosines)
    behind = scores.max(axis=1) - scores.diagonal()
    worded = np.array([bool(WORD.search(name)) for name in names.names])
    telling = np.count_nonzero(worded & (behind == 0)) > LEAST_TELLING * worded.sum()
    fits = (behind <= MARGIN) & (cosines.diagonal() > means @ names.generic)
    return telling & worded & fits


def _smoothed(scores: Floats, rows: Floats) -> Floats:
    """Average each row's scores with its neighbours', which mostly show the same thing."""
    space = fit_space(rows[:0], np.zeros(0, np.int64), rows, RECIPE)
    return smooth(space.graph, scores, RECIPE.smoothing)


def _cores(scores: Floats) -> Ints:
    """List the rows that each column suits best, in an array of shape (k, n_columns)."""
    best = TEMPERATURE * logsumexp(scores / TEMPERATURE, axis=1, keepdims=True)
    k = max(int(CORE_SHARE * _class_size(scores)), 2)
    return np.argsort(RIVALRY * best - scores, axis=0, kind="stable")[:k]


def _on_cores(scores: Floats, cores: Ints) -> Floats:
    return np.take_along_axis(scores, cores, axis=0).mean(axis=0)


def _class_size(scores: Floats) -> float:
    return len(scores) / (CLASSES_PER_NAME * scores.shape[1])
