"""Let newly encoded images join a project's first batch, and follow what it was taught.

This lies outside the history, so undo passes over it. For that, an image's ``guess`` is
always a class that a discovery made, which no undo takes away.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.methods.model import Predictions
from crowlib.project.discovery.rerun import Continuity, continue_classes
from crowlib.project.learned_model import learned_model
from crowlib.project.learning import DECIMALS
from crowlib.project.steps import spot_check
from crowlib.project.store.changes import Change
from crowlib.project.store.state import State, Tables, tables_of
from crowlib.project.store.tables import NONE, Assignments, Images


class Taught(NamedTuple):
    """The learned model's class for each row that was asked about, and its confidence."""

    labels: Ints
    confidence: Floats


@dataclass(frozen=True)
class Sorting:
    """What a discovery's model, and the one learned from the person, say of the rows.

    Attributes
    ----------
    groups : each row's code in the discovery's model
    said : that model's word on the last rows: the new ones, or after a new fit all
    """

    groups: Ints
    said: Predictions
    taught: Taught


def sort(state: State, features: Floats, said: Predictions, first: int) -> Sorting:
    """Ask the learned model about the rows of groups in which something is decided.

    ``features`` and ``said`` begin at the row ``first``: the new ones, or 0 after a fit.
    """
    n_old = len(state.images)
    code_of = np.zeros(len(state.classes), np.int64)
    code_of[state.found.classes] = np.arange(len(state.found.classes))
    groups = np.r_[code_of[state.images.cluster[:first]], said.labels]
    asked = np.isin(groups, groups[:n_old][_decided(state)])
    asked[:first] = False
    taught = _taught(
        state, features[asked[first:]], asked, state.assignments.followed != NONE
    )
    return Sorting(groups, said, taught)


def _taught(state: State, features: Floats, asked: Bools, without: Bools) -> Taught:
    """Label the ``asked`` rows, given their features, by a model ``without`` others."""
    taught = Taught(np.full(len(asked), NO_CLASS), np.zeros(len(asked)))
    if asked.any():
        learned = learned_model(state, without & ~_decided(state))
        codes, taught.confidence[asked] = learned.model.classifier.label(features)
        taught.labels[asked] = learned.classes[codes]
    return taught


def inherited(
    state: Tables, codes: Ints, known: list[str], reserved: set[str]
) -> Continuity:
    """Match a new fit's groups to the last fit's, whatever a person has made of those."""
    classes, n_old = state.classes, len(state.images)
    untouched = tables_of(
        state,
        assignments=replace(state.assignments, label=state.images.cluster),
        classes=replace(classes, merged_into=np.full(len(classes), NONE)),
    )
    earlier = np.r_[np.arange(n_old), np.full(len(codes) - n_old, NONE)]
    link = continue_classes(Tables(**untouched), earlier, codes, known, reserved)
    link.classes.merged_into[: len(classes)] = classes.merged_into
    return link


def joined(
    state: State,
    new: tuple[Images, Assignments],
    originals: Ints,
    sorting: Sorting,
    numbers: Ints,
) -> Change:
    """Append rows, and give each undecided one its group's class, or a taught one."""
    said, groups = sorting.said, sorting.groups
    images, now = state.images.join(new[0]), state.assignments.join(new[1])
    news = np.arange(len(images)) >= len(images) - len(said.labels)
    free = news & np.r_[~_decided(state), np.ones(len(new[0]), bool)]
    images.original[:] = originals
    images.cluster[news], images.novelty[news] = numbers[groups[news]], said.novelty
    now.guess[free] = images.cluster[free]
    now.guess_confidence[free] = said.confidence.astype(float).round(DECIMALS)[
        free[news]
    ]
    _follow(state, now, free, groups, originals, sorting.taught)
    return spot_check.ended(state).replace(state, images=images, assignments=now)


def follow_again(before: Tables, state: State, step: int) -> Change | None:
    """After a step was undone or redone, label anew the images that arrived since it."""
    images, steps, now = state.images, state.steps, state.assignments
    n_then = steps.images[step if steps.undoes[step] == NONE else steps.undoes[step]]
    later = (np.arange(len(images)) >= n_then) & (images.batch == 1)
    if steps.kind[step] in ("discover", "add") or not later.any():
        return None
    differs = (before.labels != state.labels) | (_decided(before) != _decided(state))
    # A class that is gone is in doubt wherever its followers are.
    touched = (
        np.isin(images.cluster, images.cluster[differs]) | differs[images.original]
    )
    touched |= ~state.classes.present[now.label]
    unsettled = later | (now.followed != NONE)
    free = touched & unsettled & ~_decided(state)
    asked = free & np.isin(images.cluster, images.cluster[_decided(state)])
    now = now.take(np.arange(len(now)))
    taught = _taught(state, state.features[asked], asked, unsettled)
    _follow(state, now, free, images.cluster, images.original, taught)
    return Change().replace(state, assignments=now)


def _follow(
    state: Tables,
    now: Assignments,
    free: Bools,
    groups: Ints,
    originals: Ints,
    taught: Taught,
) -> None:
    """Write the labels of the ``free`` rows, which may be more than the state has yet.

    A row takes the learned model's class if a person has put one of its group there. So
    names, splits and corrections carry over, and a group that nobody has seen stays new.
    """
    n_old, width = len(state.images), len(state.classes)
    routes = (groups[:n_old] * width + state.labels)[_witnesses(state, groups[:n_old])]
    labels, merged = (
        state.merged[taught.labels],
        np.r_[state.merged, width : now.guess.max() + 1],
    )
    follows = free & np.isin(groups * width + labels, routes) & (labels != NO_CLASS)
    follows &= labels != merged[now.guess]
    now.label[free], now.confidence[free] = now.guess[free], now.guess_confidence[free]
    now.label[follows] = labels[follows]
    now.confidence[follows] = taught.confidence[follows].round(DECIMALS)
    copies = free & np.isin(originals, np.flatnonzero(_decided(state)))
    now.label[copies] = now.label[originals[copies]]
    now.followed[free] = np.where(now.label != now.guess, now.label, NONE)[free]
    now.proposed[free] = NONE


def _witnesses(state: Tables, groups: Ints) -> Bools:
    """Mark the decided images that speak for their group.

    The lesser parts of a class that was named as a whole do not. Each may be a new class.
    """
    now = state.assignments
    classes = np.where(now.reviewed, now.label, NO_CLASS)
    _, parts, sizes = np.unique(
        np.c_[classes, groups], axis=0, return_inverse=True, return_counts=True
    )
    is_main = 2 * sizes[parts.ravel()] > np.bincount(classes)[classes]
    return state.confirmed | _moved(state) | (now.reviewed & is_main)


def _decided(state: Tables) -> Bools:
    """Mark the images whose class is a person's doing, if only through the learner."""
    return state.confirmed | state.assignments.reviewed | _moved(state)


def _moved(state: Tables) -> Bools:
    now = state.assignments
    return (now.label != now.guess) & (now.label != now.followed)
