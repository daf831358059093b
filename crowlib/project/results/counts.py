"""Count each class's images, as labelled and as the spot check corrects that."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowlib.core import limits
from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.errors import CrowError
from crowlib.evaluation import sampling
from crowlib.evaluation.counts import PRIOR, Checked, corrected_counts
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.steps import spot_check
from crowlib.project.store import history, image_columns
from crowlib.project.store.state import Tables
from crowlib.project.store.tables import NONE

COLUMNS = "label", "images", "estimate", "low", "high"
MOST_DOUBT = 0.9


def _why_uncorrected(state: Tables) -> str:
    """Say why the counts cannot be corrected at present, or nothing if they can."""
    check = state.spot_check
    if state.confirmed.all():
        return ""
    if not (n_checked := int((spot_check.verdicts(state) != NONE).sum())):
        return "no spot check has been answered yet"
    if n_checked < min(spot_check.FEWEST_CHECKED, len(state.sample)):
        return (
            f"only {n_checked} of the spot check's {len(state.sample):,} are answered"
        )
    if check.images[0] != len(state.images):
        return "images have been added since the last spot check"
    undone = history.reversed_steps(state)
    since = [
        s
        for s, changes in history.steps_taken(state).items()
        if changes[0] > check.change[0] and s not in undone
    ]
    if "split" in state.steps.kind[since]:  # Its answers meant the whole class.
        return "a class has been split since the last spot check"
    return ""


def count_frame(state: Tables, drawn: Tables, by: Sequence[str]) -> pd.DataFrame:
    """Give each class a row in each group. ``drawn`` is the project at its spot check."""
    if len(set(map(str, by))) < len(by):
        raise CrowError("a column to count by is given twice")
    keys, group = image_columns.groups(state.images, by)
    reason = _why_uncorrected(state)
    drawn = state if reason or state.confirmed.all() else drawn
    then = state.merged[drawn.assignments.label]
    classes = np.union1d(np.union1d(state.labels, then), np.array(state.listed, int))
    classes = np.r_[classes[classes != NO_CLASS], classes[classes == NO_CLASS]]
    limits.ROWS.check(len(keys) * len(classes), "the table", "count by fewer columns")
    place = np.zeros(len(state.classes), np.int64)
    place[classes] = np.arange(len(classes))
    cells = _Cells(group, place, (len(keys), len(classes)))
    figures = [np.full(cells.shape, np.nan)] * 3
    if not reason:
        figures = _corrected(state, drawn, then, cells)
    headings = image_columns.renamed(by, COLUMNS)
    frame = pd.DataFrame(keys, columns=headings, dtype=object)
    frame = frame.iloc[np.repeat(np.arange(len(keys)), len(classes))]
    names = np.array([name or None for name in state.classes.name[classes]], object)
    frame = frame.reset_index(drop=True)
    frame["label"] = pd.Series(np.tile(names, len(keys)), dtype=object)
    for name, values in zip(
        COLUMNS[1:], [cells.count(state.labels), *figures], strict=True
    ):
        frame[name] = values.ravel()
    unanswered = (
        0 if reason or state.confirmed.all() else len(spot_check.waiting(state))
    )
    frame.attrs |= {
        "uncorrected": reason,
        "unanswered": unanswered,
        "missing": state.n_missing,
    }
    return frame


class _Cells:
    """The table of groups by classes. ``place`` is each class's column in it."""

    def __init__(self, group: Ints, place: Ints, shape: tuple[int, int]) -> None:
        self.group, self.place, self.shape = group, place, shape

    def count(self, labels: Ints, weights: Bools | Floats | None = None) -> np.ndarray:
        cells = np.ravel_multi_index((self.group, self.place[labels]), self.shape)
        return np.bincount(cells, weights, np.prod(self.shape)).reshape(self.shape)


def _corrected(state: Tables, drawn: Tables, then: Ints, cells: _Cells) -> list[Floats]:
    """Correct the labels as they were at the draw. Later ones have seen the answers."""
    least = cells.count(state.labels, state.confirmed)
    if state.confirmed.all():
        return [least] * 3
    most = least + cells.count(state.labels, ~state.confirmed).sum(
        axis=1, keepdims=True
    )
    answered, weights = spot_check.answered(state)
    rows, unchecked = answered.image, ~drawn.confirmed
    unchecked[rows] = False
    labels, truth = state.merged[answered.label], state.labels[rows]
    known = cells.count(state.labels, ~unchecked & state.confirmed)
    # The check did not cover the images whose answers have since been withdrawn.
    loose = cells.count(state.labels, ~unchecked & ~state.confirmed)
    margins = loose, 0, loose.sum(axis=1, keepdims=True)
    if not unchecked.any():
        return [(known + margin).clip(least, most) for margin in margins]
    doubt = sampling.doubts(drawn.assignments.confidence)
    errors = weights[labels != truth].sum() + PRIOR * weights.mean()
    doubt = (doubt * errors / (weights @ doubt[rows])).clip(max=MOST_DOUBT)
    sample = Checked(
        cells.group[rows], cells.place[labels], cells.place[truth], weights
    )
    found = corrected_counts(
        cells.count(then, unchecked), cells.count(then, doubt * unchecked), sample
    )
    estimate, low, high = (
        (known + margin + part.clip(0)).clip(least, most)
        for margin, part in zip(margins, found, strict=True)
    )
    low, high = low.round(), high.round()
    return [estimate.round(1).clip(low, high), low, high]
