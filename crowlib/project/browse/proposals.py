"""What crow puts to a person: questions about images, and classes that may be one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.vocabulary import spelling
from crowlib.methods.learning.pairs import mingled_pairs
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.methods.learning.vocabulary import suitable_names
from crowlib.project.browse.neighbours import Neighbours
from crowlib.project.learning import Labeller
from crowlib.project.steps.decisions import standing
from crowlib.project.store.state import State
from crowlib.project.store.tables import NONE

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
    names : names from the vocabulary that suit the image, and that no class has yet
    """

    images: list[int]
    choices: list[int]
    names: list[str]


@dataclass(frozen=True)
class Move:
    """Unconfirmed ``images`` of the class ``source`` that seem to be of ``target``."""

    source: int
    target: int
    images: list[int]


def moves(state: State) -> list[Move]:
    """List the moves that the learner has left to a person, the largest first.

    A person who has made a larger one between the same classes has seen these images.
    """
    now, groups = state.assignments, defaultdict(list)
    for row in np.flatnonzero((now.proposed != NONE) & ~state.confirmed).tolist():
        groups[int(state.labels[row]), int(state.merged[now.proposed[row]])].append(row)
    moved = now.together & state.confirmed
    sources, targets = state.merged[now.replaced[moved]], state.labels[moved]
    found = [
        Move(source, target, rows)
        for (source, target), rows in groups.items()
        if source not in (NO_CLASS, target)
        and len(rows) >= LEAST_GROUP
        and len(rows) > ((sources == source) & (targets == target)).sum()
    ]
    return sorted(found, key=lambda move: -len(move.images))


def questions(
    state: State, labeller: Labeller, neighbours: Neighbours, n: int, skipped: Ints
) -> list[Question]:
    """Choose the questions whose answers would teach the most. None shares an image."""
    free = ~state.confirmed
    free[skipped] = False
    rows = labeller.ask(state, n, free)
    free[rows] = False
    found = []
    offers = choices(state, labeller, rows), _unused_names(state, rows)
    alike = _look_alikes(state, neighbours, rows)
    for row, others, offered, names in zip(rows, alike, *offers, strict=True):
        companions = [other for other in others if free[other]]
        if 1 + len(companions) < LEAST_GROUP:
            companions = []
        companions = companions[: MOST_GROUP - 1]
        free[companions] = False
        found.append(Question([int(row), *companions], offered, names))
    return found


def choices(state: State, labeller: Labeller, rows: Ints) -> list[list[int]]:
    """List each row's class and its nearest rivals, among those that a person can see."""
    labels, visible = state.labels, np.isin(np.arange(len(state.classes)), state.listed)
    ranked = (
        [int(labels[row]), *rivals[visible[rivals] & (rivals != labels[row])].tolist()]
        for row, rivals in zip(
            rows, labeller.rivals(state, rows, 2 * CHOICES), strict=True
        )
    )
    return [numbers[:CHOICES] for numbers in ranked]


def _unused_names(state: State, rows: Ints) -> list[list[str]]:
    if not (vocabulary := state.found.model.vocabulary):
        return [[] for _ in rows]
    taken = set(map(spelling, state.classes.name[state.listed]))
    return [
        [name for name in names if spelling(name) not in taken]
        for names in suitable_names(state.features, rows, vocabulary)
    ]


def _look_alikes(
    state: State, neighbours: Neighbours, rows: Ints
) -> Iterator[list[int]]:
    """Take each image's neighbours up to the first that is far, or of another class."""
    found = neighbours.around(rows, 2 * MOST_GROUP)
    for label, (near, cosines) in zip(state.labels[rows], found, strict=True):
        alike = (cosines >= neighbours.usual) & (state.labels[near] == label)
        yield near[np.logical_and.accumulate(alike)].tolist()


def pairs(state: State, points: Floats) -> list[tuple[int, int]]:
    """List the classes most likely to be one, each pair with the class to keep first.

    The source's classes are known to differ. A person who has named both of two classes
    has seen them, so such pairs come last.
    """
    named, kept = (
        state.classes.named,
        state.apart.take(state.apart.present & state.apart.declared),
    )
    ends = zip(state.merged[kept.first], state.merged[kept.second], strict=True)
    apart = set(map(frozenset, ends))

    found = [
        (first, second)
        if standing(state, first) >= standing(state, second)
        else (second, first)
        for first, second in mingled_pairs(points, state.labels)
        if NO_CLASS not in (first, second)
        and (state.novel[first] or state.novel[second])
        and frozenset((first, second)) not in apart
    ]
    return sorted(found, key=lambda pair: named[pair[1]])[:MOST_PAIRS]
