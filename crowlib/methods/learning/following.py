"""Decide which labels follow a person's new answers.

The posterior is a poor guide just after many answers for one class and none for its
neighbour. So each step has a small budget of expected harm, and the rest is proposed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from crowlib.core.arrays import Bools, Ints
from crowlib.methods.learning.posterior import (
    NO_CLASS,
    TEMPERATURE,
    Belief,
    Evidence,
)

# For each class that a step answers: how many right labels it may be expected to spoil,
# and how many images it may take out of named classes at all.
EXPECTED_HARM, MOST_FOLLOWERS = 0.8, 10


@dataclass(frozen=True)
class News:
    """The answers that have yet to be learned from, in arrays of one length.

    Attributes
    ----------
    answers, replaced : the class that an image was given, and the one that it had
    together : whether it was one of several that a step gave one and the same class
    """

    answers: Ints
    replaced: Ints
    together: Bools


def followers(belief: Belief, evidence: Evidence, news: News, borders: Ints) -> Ints:
    """Return the rows that are to take their best class.

    ``borders`` has a row for each pair of classes that a person has told apart.
    """
    labels, best = evidence.labels, belief.best
    corrects, alone = news.answers != news.replaced, ~news.together
    willing = (evidence.answers < 0) & (best != labels) & (labels != NO_CLASS)
    for one, other in (*borders, *borders[:, ::-1]):
        willing &= ~((best == other) & ((labels == one) | (evidence.guesses == one)))

    targets = np.unique(news.answers[corrects | alone])
    willing &= np.isin(best, targets)
    # A group without a name has nothing to lose, once a person has begun to name it.
    free = ~evidence.named & np.isin(labels, news.replaced[corrects])

    # Whoever moves several images out of a class has left the others there on purpose.
    pairs = np.c_[news.replaced, news.answers][corrects & news.together]
    for source, target in np.unique(pairs, axis=0):
        willing &= free | (labels != source) | (best != target)
    rows = np.flatnonzero(willing & ~free)
    budgets = len(targets) if corrects.any() else 0
    return np.union1d(
        np.flatnonzero(willing & free), _safest(rows, belief, evidence, budgets)
    )


def _safest(rows: Ints, belief: Belief, evidence: Evidence, budgets: int) -> Ints:
    """Take rows while the budgets last, and leave each class more than half its images."""
    labels, guesses = evidence.labels[rows], evidence.guesses[rows]
    # A first guess keeps its own probability, divided among the witnesses against it:
    # the answers for its fellows, and the class means. Without any, it stays.
    asked = np.bincount(evidence.guesses, evidence.answers >= 0)[guesses]
    witnesses = asked + (belief.nearer[rows] > 0)
    least = np.where(witnesses, evidence.confidence[rows] / witnesses.clip(1), 1)
    least *= labels == guesses
    risks = np.maximum(expit(-belief.lead[rows] / TEMPERATURE), least)
    taken, harm, spare = list[int](), 0.0, (np.bincount(evidence.labels) - 1) // 2
    for n in np.lexsort((-belief.lead[rows], risks)):
        if (
            len(taken) == MOST_FOLLOWERS * budgets
            or harm + risks[n] > EXPECTED_HARM * budgets
        ):
            break
        if spare[labels[n]]:
            spare[labels[n]] -= 1
            harm += risks[n]
            taken.append(n)
    return rows[taken]
