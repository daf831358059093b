"""Estimate how many labels are right, from a random sample that a person has checked."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from crowlib.artifacts.changes import Change
from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.core.wording import counted
from crowlib.project.state import State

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


def draw(state: State, labels: Ints, n: int, seed: int | None) -> Change:
    """Sample the unconfirmed images, or enlarge a sample that is still current."""
    free = ~state.confirmed
    if state.audit and state.audit.current:
        free[list(state.audit.shown)] = False
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(free))[:n]
    summary = f"draw {counted(len(rows), 'image')} to check"
    return Change("audit", summary, drawn=np.array([rows, labels[rows]]), held=True)


def estimate(state: State) -> Accuracy:
    """Count confirmed images as right, and the rest by Clopper and Pearson's interval."""
    audit = state.audit
    if not audit or (not audit.right and audit.n_confirmed < audit.n_images):
        raise CrowError(
            "no image of an audit has been answered; call audit(), and then label() "
            "with the true class of each image that it returns"
        )
    n, right = len(audit.right), sum(audit.right.values())
    low = betaincinv(right, n - right + 1, TAIL) if right else 0
    high = betaincinv(right + 1, n - right, 1 - TAIL) if right < n else 1
    unchecked = 1 - (audit.n_confirmed + n) / audit.n_images
    share, low, high = (
        float(1 - unchecked * (1 - p)) for p in (right / max(n, 1), low, high)
    )
    return Accuracy(share, low, high, n, len(audit.shown), audit.current)
