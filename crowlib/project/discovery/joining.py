"""Let newly encoded images join a project's first batch, and follow what it was taught.

This lies outside the history, so undo passes over it. For that, an image's ``guess`` is
always a class that a discovery made, which no undo takes away.
"""

from dataclasses import dataclass, replace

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

MAIN_PART = 1 / 3  # Of a class.


@dataclass(frozen=True)
class Sorting:
    """What a discovery's model, and the one learned from the person, say of the rows.

    Attributes
    ----------
    groups : each row's code in the discovery's model
    said : that model's word on the last rows: the new ones, or after a new fit all
    taught, taught_confidence : the project's class by the learned model, or `NONE`
    """

    groups: Ints
    said: Predictions
    taught: Ints
    taught_confidence: Floats


def sort(state: State, features: Floats, said: Predictions) -> Sorting:
    """Ask the learned model about the rows of groups in which something is decided."""
    n_old, first = len(state.images), len(features) - len(said.labels)
    code_of = np.zeros(len(state.classes), np.int64)
    code_of[state.found.classes] = np.arange(len(state.found.classes))
    groups = np.r_[code_of[state.images.cluster[:first]], said.labels]
    asked = np.isin(groups, groups[:n_old][_decided(state)])
    asked[:first] = False
    taught, confidence = np.full(len(groups), NONE), np.zeros(len(groups))
    if asked.any():
        learned = learned_model(state)
        codes, confidence[asked] = learned.model.classifier.label(features[asked])
        taught[asked] = learned.classes[codes]
    return Sorting(groups, said, taught, confidence)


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
    """Append rows, and give each that is undecided its group's class, or a taught one.

    It takes the learned model's class if a person has put one of its group there. So names,
    splits and corrections carry over, and a group that nobody has seen stays new.
    """
    n_old, said, groups = len(state.images), sorting.said, sorting.groups
    images, now = state.images.join(new[0]), state.assignments.join(new[1])
    decided = np.r_[_decided(state), np.zeros(len(new[0]), bool)]
    news = np.arange(len(images)) >= len(images) - len(said.labels)
    free, guesses, width = news & ~decided, numbers[groups], len(state.classes)
    routes = (groups[:n_old] * width + state.labels)[_witnesses(state, groups[:n_old])]
    taught = state.merged[sorting.taught.clip(NO_CLASS)]
    follows = np.isin(groups * width + taught, routes)
    follows &= free & (taught != NO_CLASS)
    follows &= taught != np.r_[state.merged, width : numbers.max() + 1][guesses]
    images.cluster[news], images.novelty[news] = guesses[news], said.novelty
    stated = said.confidence.astype(float).round(DECIMALS)[free[news]]
    now.label[free] = now.guess[free] = guesses[free]
    now.confidence[free] = now.guess_confidence[free] = stated
    now.proposed[free] = NONE
    now.label[follows] = taught[follows]
    now.confidence[follows] = sorting.taught_confidence[follows].round(DECIMALS)
    images.original[:], copies = originals, free & decided[originals]
    now.label[copies] = now.label[originals[copies]]
    return spot_check.ended(state).replace(state, images=images, assignments=now)


def _witnesses(state: Tables, groups: Ints) -> Bools:
    """Mark the decided images that speak for their group.

    A few strays in a class that was named as a whole do not: they may be a missed class.
    """
    now = state.assignments
    classes = np.where(now.reviewed, now.label, NO_CLASS)
    _, parts, sizes = np.unique(
        np.c_[classes, groups], axis=0, return_inverse=True, return_counts=True
    )
    is_main = sizes[parts.ravel()] >= MAIN_PART * np.bincount(classes)[classes]
    return state.confirmed | (now.label != now.guess) | (now.reviewed & is_main)


def _decided(state: Tables) -> Bools:
    """Mark the images whose class is a person's doing, if only through the learner."""
    now = state.assignments
    return state.confirmed | now.reviewed | (now.label != now.guess)
