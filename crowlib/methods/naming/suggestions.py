"""Suggest names for classes, from the mean of each one's images."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import logsumexp

from crowlib.core.arrays import Floats
from crowlib.core.vocabulary import Vocabulary, spelling

MAX_SUGGESTIONS = 3
# A name that suits every class, such as "fruit" in a shop, loses this share of its mean.
DISCOUNT = 0.5
# These two are in standard deviations of all the cosines, whose range depends on the
# backbone: how far a suggestion may be behind the best, and how softly names are shared.
MARGIN, TEMPERATURE = 1.0, 0.15
# A list with at most this many names for each class is taken to be a list of the classes.
SHORT_LIST = 4
SHARING_ROUNDS = 20


Suggestions = dict[int, tuple[str, ...]]


def suggest_free_names(
    means: Floats, classes: Sequence[int], vocabulary: Vocabulary, taken: Iterable[str]
) -> Suggestions:
    """Suggest names for the numbered classes, except those that a class has already."""
    barred = set(map(spelling, taken))
    return {
        number: tuple(name for name in names if spelling(name) not in barred)
        for number, names in zip(classes, suggest_names(means, vocabulary), strict=True)
    }


def suggest_names(means: Floats, vocabulary: Vocabulary) -> list[tuple[str, ...]]:
    """Give each class up to three names, the best first, and none that does not fit.

    ``means`` has a row for every class, named or not, since they compete for the names.
    """
    cosines = means @ vocabulary.embeddings.astype(np.float32).T
    fits = cosines > (means @ vocabulary.generic)[:, None]
    scores = discounted(cosines)
    fits &= scores >= scores.max(axis=1, keepdims=True) - MARGIN
    if len(vocabulary.names) <= SHORT_LIST * len(means):
        scores = _shared_out(scores / TEMPERATURE)
    best = np.argsort(np.where(fits, -scores, np.inf), axis=1)[:, :MAX_SUGGESTIONS]
    return [
        tuple(vocabulary.names[column] for column in columns if fit[column])
        for columns, fit in zip(best, fits, strict=True)
    ]


def discounted(cosines: Floats) -> Floats:
    """Score names, in columns, by how well they suit a row more than the other rows."""
    return (cosines - DISCOUNT * cosines.mean(axis=0)) / max(cosines.std(), 1e-6)


def _shared_out(logits: Floats) -> Floats:
    """Give each class one name in all, and each name at most one class (Sinkhorn)."""
    for _ in range(SHARING_ROUNDS):
        logits = logits - logsumexp(logits, axis=1, keepdims=True)
        logits = logits - logsumexp(logits, axis=0, keepdims=True).clip(0)
    return logits
