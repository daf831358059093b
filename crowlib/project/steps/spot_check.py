"""Estimate how many labels are right, from a random sample that a person has checked."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.project.store.changes import Change, Step
from crowlib.project.store.history import DRAW
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE, Sample, SpotChecks

TAIL = 0.025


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
    return bool(state.spot_check.current.any())


def draw(state: Tables, n: int, seed: int | None) -> Step:
    """Sample the unconfirmed images, or enlarge a sample that is still current."""
    free, change, sample = ~state.confirmed, Change(), Sample.of()
    if is_current(state):
        free[(sample := state.sample).image] = False
    else:
        counts = {"images": len(free), "confirmed": state.confirmed.sum()}
        change.replace(state, spot_check=SpotChecks.of(1, **counts, current=True))
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(free))[:n]
    new = Sample.of(len(rows), image=rows, label=state.labels[rows])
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


def estimate(state: Tables) -> Accuracy:
    """Count confirmed images as right, and the rest by Clopper and Pearson's interval."""
    check, given = state.spot_check, verdicts(state)
    n, right = int((given != NONE).sum()), int((given == 1).sum())
    if not (n or (check.confirmed == check.images).any()):
        raise CrowError(
            "no image of an audit has been answered; call audit(), and then label() "
            "with the true class of each image that it returns"
        )
    low = betaincinv(right, n - right + 1, TAIL) if right else 0
    high = betaincinv(right + 1, n - right, 1 - TAIL) if right < n else 1
    unchecked = 1 - (check.confirmed[0] + n) / check.images[0]
    share, low, high = (
        float(1 - unchecked * (1 - p)) for p in (right / max(n, 1), low, high)
    )
    paths = state.images.path[waiting(state)].tolist()
    return Accuracy(share, low, high, n, len(given), is_current(state), paths)
