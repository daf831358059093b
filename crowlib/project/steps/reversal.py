"""Undo one earlier step, and keep all that was decided after it.

The reversal is a new step. Each cell that the earlier step wrote gets the value that it
would have without that step. Where later steps build on it, the reversal is refused.
"""

from collections import Counter

import numpy as np

from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.learning import earlier_labels
from crowlib.project.steps import spot_check
from crowlib.project.store import history
from crowlib.project.store.changes import Change, Step, applied
from crowlib.project.store.state import State, Tables
from crowlib.project.store.store import Store
from crowlib.project.store.tables import NONE

KINDS = ("label", "put back", "rename", "merge", "split", "swap", "apart")
# The columns that hold decisions, as opposed to what follows from them.
DECIDED = {
    "assignments": ("answer", "guess", "reviewed"),
    "classes": ("name", "named", "merged_into"),
    "apart": ("present",),
}

Decisions = dict[int, list[Change]]  # Each step's decision, and its inverse.


def reversible(state: Tables) -> list[int]:
    """List the steps since the last discovery that can be undone by themselves."""
    undone, kinds = history.reversed_steps(state), state.steps.kind
    return [s for s in _since_discovery(state) if kinds[s] in KINDS and s not in undone]


def reverse(store: Store, step: int) -> Step:
    """Make the step that reverses an earlier one. The store is in a transaction."""
    state, standing = store.state, reversible(store.state)
    if step not in standing:
        raise CrowError(f"step {step} {_why_not(state, step)}")
    decisions = {
        number: store.read_change(changes[0])
        for number, changes in _since_discovery(state).items()
        if state.steps.kind[number] in (*KINDS, "undo")
    }
    later = {number: decisions[number][0] for number in standing if number > step}
    _refuse_if_built_on(state, step, decisions[step], later)
    _refuse_if_followers_are_held(store, step, later)
    # Taking back what taught nothing leaves the labels, and an open spot check, alone.
    rows = decisions[step][0].written("assignments", "answer")[0]
    of_check = spot_check.is_current(state) and np.isin(rows, state.sample.image).all()
    kind = state.steps.kind[step]
    teaches = not (kind == "apart" or (kind == "label" and of_check))
    change = spot_check.ended(state) if teaches else Change()
    for table, columns in DECIDED.items():
        for column in columns:
            rows, values = _without(state, step, standing, decisions, table, column)
            change.set(table, rows, **{column: values})
    restored = applied(state, change)[0]
    _refuse_if_pointless(change)
    _refuse_shared_names(restored)
    _relabel(change, state, restored, later)
    return Step("undo", f"undo: {state.steps.summary[step]}", change, teaches, step)


def _since_discovery(state: Tables) -> dict[int, list[int]]:
    steps = history.steps_taken(state)
    start = max(step for step in steps if state.steps.kind[step] == "discover")
    return {step: changes for step, changes in steps.items() if step > start}


def _why_not(state: Tables, step: int) -> str:
    if step not in history.steps_taken(state):
        return "is not in the history"
    if step in history.reversed_steps(state):
        return "has been undone already"
    return "cannot be undone by itself; undo the steps after it first"


def _made_classes(inverse: Change) -> Ints:
    return inverse.written("classes", "present")[0]


def _without(
    state: Tables,
    step: int,
    standing: list[int],
    decisions: Decisions,
    table: str,
    column: str,
) -> tuple[Ints, np.ndarray]:
    """Return the cells of a column that a step wrote, and that would differ without it."""
    now = getattr(getattr(state, table), column)
    values = np.zeros_like(now) if table == "apart" else now.copy()
    inverses = [inverse for _, inverse in reversed(decisions.values())]
    for change in (*inverses, *(decisions[s][0] for s in standing if s != step)):
        rows, written = change.written(table, column)
        values[rows] = written
    rows = np.unique(decisions[step][0].written(table, column)[0])
    if table == "classes":  # One that it made stays, as later answers may name it.
        rows = np.setdiff1d(rows, _made_classes(decisions[step][1]))
    rows = rows[values[rows] != now[rows]]
    return rows, values[rows]


def _refuse_if_built_on(
    state: Tables, step: int, decision: list[Change], later: dict[int, Change]
) -> None:
    """Refuse a split whose half is in use, and a merge whose class has been split."""
    kinds, (change, inverse) = state.steps.kind, decision
    for number, other in reversed(later.items()):
        if kinds[step] == "split":
            used = [other.written("assignments", c)[1] for c in ("answer", "guess")]
            used += [other.written("classes", "name")[0]]
            used += other.written("classes", "merged_into")
            built_on = np.isin(_made_classes(inverse), np.concatenate(used)).any()
        else:
            ours, theirs = (
                c.written("assignments", "guess")[0] for c in (change, other)
            )
            parts = kinds[number] in ("split", "swap")
            built_on = np.isin(ours, theirs).any() & parts
        if built_on:
            raise _built_on(state, number)


def _refuse_if_followers_are_held(
    store: Store, step: int, later: dict[int, Change]
) -> None:
    """A merge or a split fixes its images in their class, even those that only followed."""
    learned = _since_discovery(store.state)[step][1:]
    moved = [
        store.read_change(n)[0].written("assignments", "label")[0] for n in learned
    ]
    for number, other in reversed(later.items()):
        held = other.written("assignments", "guess")[0]
        if any(np.isin(rows, held).any() for rows in moved):
            raise _built_on(store.state, number)


def _built_on(state: Tables, later: int) -> CrowError:
    return CrowError(
        f"a later step builds on this one: {state.steps.summary[later]}. Undo that first."
    )


def _refuse_if_pointless(change: Change) -> None:
    visible = ("answer", "guess", "name", "merged_into", "present")
    if not any(len(cells.rows) for cells in change.cells if cells.column in visible):
        raise CrowError("later steps have replaced all that this one did")


def _refuse_shared_names(restored: Tables) -> None:
    classes = restored.classes
    names = Counter(classes.name[classes.present & (classes.merged_into == NONE)])
    for name, uses in names.most_common(1):
        if uses > 1:
            raise CrowError(
                f"another class is now called {name!r}; rename that one first"
            )


def _relabel(
    change: Change, state: State, restored: Tables, later: dict[int, Change]
) -> None:
    """Give the images that it concerns their labels back, until they are learned again."""
    old, new = state.assignments, restored.assignments
    rows = np.flatnonzero((old.answer != new.answer) | (old.guess != new.guess))
    confirmed = restored.confirmed[rows]
    labels = np.where(
        old.guess[rows] == new.guess[rows], earlier_labels(state, rows), new.guess[rows]
    )
    change.set(
        "assignments",
        rows,
        label=np.where(confirmed, new.answer[rows].clip(NO_CLASS), labels),
        confidence=np.where(confirmed, 1, new.guess_confidence[rows]),
    )
    freed = (restored.merged != state.merged)[new.guess]
    drawn = freed & (state.answers == state.merged[new.guess])
    since = (drawn[c.written("assignments", "answer")[0]].any() for c in later.values())
    if any(since) and (restored.labels == state.labels).all():
        raise CrowError(
            "all the images that this merge brought in have been confirmed since; "
            "undo that first"
        )
