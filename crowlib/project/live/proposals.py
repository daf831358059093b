"""What crow puts to a person: questions about images, and classes that may be one."""

from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Ints
from crowlib.methods.learning.pairs import mingled_pairs
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.labels import Labeller
from crowlib.project.live.snapshot import Snapshot

CHOICES = 4
LEAST_GROUP, MOST_GROUP = 3, 9
MOST_PAIRS = 60


@dataclass(frozen=True)
class Question:
    """Which class is this?

    Attributes
    ----------
    images : the image in question, and then any that can be answered along with it
    choices : its present class, and the next likeliest
    """

    images: list[int]
    choices: list[int]


def questions(
    snapshot: Snapshot, labeller: Labeller, n: int, skipped: Ints
) -> list[Question]:
    """Choose the questions whose answers would teach the most. None shares an image."""
    free = ~snapshot.state.confirmed
    free[skipped] = False
    rows = labeller.ask(snapshot.state, n, free)
    free[rows] = False
    found = []
    for row, offered in zip(rows, choices(snapshot, labeller, rows), strict=True):
        companions = [other for other in _look_alikes(snapshot, row) if free[other]]
        if 1 + len(companions) < LEAST_GROUP:
            companions = []
        companions = companions[: MOST_GROUP - 1]
        free[companions] = False
        found.append(Question([int(row), *companions], offered))
    return found


def choices(snapshot: Snapshot, labeller: Labeller, rows: Ints) -> list[list[int]]:
    """List each row's class and its nearest rivals, among those that a person can see."""
    state, labels = snapshot.state, snapshot.belief.labels
    visible = (snapshot.sizes > 0) | ~state.novel
    visible[NO_CLASS] = False
    ranked = (
        [int(labels[row]), *rivals[visible[rivals] & (rivals != labels[row])].tolist()]
        for row, rivals in zip(rows, labeller.rivals(state, rows), strict=True)
    )
    return [numbers[:CHOICES] for numbers in ranked]


def _look_alikes(snapshot: Snapshot, row: int) -> list[int]:
    """Take an image's neighbours up to the first that is far, or of another class."""
    space, labels = snapshot.space, snapshot.belief.labels
    rows, cosines = space.nearest(np.array([row]), 2 * MOST_GROUP)
    alike = (cosines >= space.usual) & (labels[rows] == labels[row])
    return rows[np.logical_and.accumulate(alike)].tolist()


def pairs(snapshot: Snapshot) -> list[tuple[int, int]]:
    """List the classes most likely to be one, each pair with the class to keep first.

    The source's classes are known to differ. A person who has named both of two classes
    has seen them, so such pairs come last.
    """
    state, sizes = snapshot.state, snapshot.sizes

    def standing(number: int) -> tuple[bool, bool, int]:
        return not state.novel[number], state.named[number], sizes[number]

    found = [
        (first, second) if standing(first) >= standing(second) else (second, first)
        for first, second in mingled_pairs(
            snapshot.space.points, snapshot.belief.labels
        )
        if NO_CLASS not in (first, second)
        and (state.novel[first] or state.novel[second])
        and frozenset((first, second)) not in state.apart
    ]
    return sorted(found, key=lambda pair: state.named[pair[1]])[:MOST_PAIRS]
