"""Estimate how many labels are right, from a random sample that a person has checked."""

from dataclasses import dataclass, field

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.evaluation import sampling
from crowlib.project.store.changes import Change, Step
from crowlib.project.store.history import DRAW
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE, Sample, SpotChecks

FEWEST_CHECKED = 20  # For an estimate worth showing, unless that is much of the whole.


@dataclass(frozen=True)
class Accuracy:
    """The share of all images whose label is right, with its 95% interval.

    Attributes
    ----------
    checked, drawn : how many of the sample were answered, and its size. Passing over the
        hard ones makes the estimate too high.
    current : False if labels have changed since the audit, which then describes the past
    waiting : the paths of the sample's other images, which can be answered at any time
    """

    estimate: float
    low: float
    high: float
    checked: int
    drawn: int
    current: bool
    waiting: list[str] = field(repr=False)


def is_current(state: Tables) -> bool:
    """Tell whether there is a spot check, and the labels are still those that it drew."""
    check = state.spot_check
    return bool((check.current & (check.images == len(state.images))).any())


def draw(state: Tables, n: int, seed: int | None) -> Step:
    """Sample the unconfirmed images, or enlarge a sample that is still current."""
    free, change, sample, labels = (
        ~state.confirmed,
        Change(),
        Sample.of(),
        state.labels.copy(),
    )
    if is_current(state):
        sample = state.sample
        free[sample.image], labels[sample.image] = False, sample.label
    else:
        counts = {"images": len(free), "confirmed": state.confirmed.sum()}
        check = SpotChecks.of(1, **counts, change=state.head.change[0], current=True)
        change.replace(state, spot_check=check)
    chance = sampling.chances(labels, state.assignments.confidence)
    if len(sample) and (sample.chance == 1).all():  # It goes on as it was begun.
        chance[:] = 1
    rows = np.flatnonzero(free)
    turns = np.random.default_rng(seed).exponential(1 / chance[rows])
    rows = rows[np.argsort(turns)[:n]]
    new = Sample.of(len(rows), image=rows, label=labels[rows], chance=chance[rows])
    change.replace(state, sample=sample.join(new))
    return Step(DRAW, f"draw {counted(len(rows), 'image')} to check", change, False)


def ended(state: Tables) -> Change:
    """Begin a change that alters labels, after which the spot check is of the past."""
    return Change().set(
        "spot_check", np.flatnonzero(state.spot_check.current), current=False
    )


def judge(
    change: Change, state: Tables, rows: Ints, answers: Ints, counts: bool
) -> bool:
    """Add the verdicts of some answers to their change, if they are the sample's.

    Those that come among other answers may have been picked for being wrong, and count only
    if they complete the sample. Say whether the labels being measured still stand.
    """
    answer_of = np.full(len(state.images), NONE)
    answer_of[rows] = answers
    given = answer_of[state.sample.image]
    judged, open_rows = np.flatnonzero(given != NONE), waiting(state)
    alone = counts and len(judged) == len(rows)
    if alone or (counts and len(open_rows) and (answer_of[open_rows] != NONE).all()):
        agreed = state.merged[state.sample.label[judged]] == given[judged]
        change.set("sample", judged, verdict=agreed)
    if not alone:
        change.cells += ended(state).cells
    return alone and is_current(state)


def waiting(state: Tables) -> Ints:
    """List the images of the sample that have yet to be judged."""
    return state.sample.image[verdicts(state) == NONE]


def verdicts(state: Tables) -> Ints:
    """Return 1, 0 or `NONE` for each image of the sample. An undone answer has none."""
    return np.where(state.confirmed[state.sample.image], state.sample.verdict, NONE)


def answered(state: Tables) -> tuple[Sample, Floats]:
    """Return the judged images, and how many unchecked ones each stands for."""
    check, sample = state.spot_check, state.sample.take(verdicts(state) != NONE)
    n_unchecked = int((check.images - check.confirmed).sum()) - len(sample)
    return sample, sampling.stands_for(sample.chance, n_unchecked)


def estimate(state: Tables) -> Accuracy:
    """Count confirmed images as right, and estimate the rest from the weighted sample."""
    check, (sample, weights) = state.spot_check, answered(state)
    if not (len(sample) or (check.confirmed == check.images).any()):
        raise CrowError(
            "no image of an audit has been answered; call audit(), and then label() "
            "with the true class of each image that it returns"
        )
    unchecked = 1 - (check.confirmed[0] + len(sample)) / check.images[0]
    shares = sampling.weighted_share(weights, sample.verdict == 1)
    share, low, high = (float(1 - unchecked * (1 - p)) for p in shares)
    paths, drawn = state.images.path[waiting(state)].tolist(), len(state.sample)
    return Accuracy(share, low, high, len(sample), drawn, is_current(state), paths)
