"""Estimate how many labels are right, from a random sample that a person has checked."""

from dataclasses import dataclass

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
    """

    estimate: float
    low: float
    high: float
    checked: int
    drawn: int
    current: bool


def is_open(state: Tables) -> bool:
    return bool(state.spot_check.current.any())


def draw(state: Tables, n: int, seed: int | None) -> Step:
    """Sample the unconfirmed images, or enlarge a sample that is still open."""
    free, change, sample = ~state.confirmed, Change(), Sample.of()
    if is_open(state):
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


def judge(change: Change, state: Tables, rows: Ints, answers: Ints) -> bool:
    """Add some answers' verdicts to their change. Say if all are the open sample's."""
    answer_of = np.full(len(state.images), NONE)
    answer_of[rows] = answers
    given = answer_of[state.sample.image]
    judged = np.flatnonzero(given != NONE)
    agreed = state.merged[state.sample.label[judged]] == given[judged]
    change.set("sample", judged, verdict=agreed)
    if len(judged) < len(rows):
        change.cells += ended(state).cells
    return is_open(state) and len(judged) == len(rows)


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
    return Accuracy(share, low, high, n, len(given), is_open(state))
