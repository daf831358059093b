"""Undo one earlier change, and keep all that was decided after it.

The reversal is a new change. It restores each thing that the earlier change set, unless
a later change has set it again.
"""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from crowlib.artifacts.changes import Change, Class
from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.project.state import State, applied

KINDS = ("label", "rename", "merge", "split", "apart")
IMAGE_FIELDS = ("guesses", "leads", "vouched")


def reversible(changes: Sequence[Change]) -> set[int]:
    """Return the numbers of the changes that can be reversed.

    A discovery numbers the images afresh, so nothing before the last one can.
    """
    start = max(number for number, change in enumerate(changes) if change.start)
    found = {n for n in range(start, len(changes)) if changes[n].kind in KINDS}
    return found - {change.undoes for change in changes}


def reverse(number: int, change: Change, before: State, now: State) -> Change:
    """Make the change that reverses ``change``, which was made in the state ``before``."""
    after = applied(before, change)
    classes = {
        n: _restored_class(before.classes[n], after.classes[n], now.classes[n])
        for n in change.classes
        if n < len(before.classes)
    }
    _refuse_shared_names(now, classes)
    updates = []
    for name in IMAGE_FIELDS:
        old, new, present = (getattr(s.images, name) for s in (before, after, now))
        rows = _still_as_set(old, new, present)
        updates.append({"rows": rows, name: old[rows]})
    answered = _still_as_set(before.answers, after.answers, now.answers)
    if not (
        change.apart
        or len(answered)
        or any(len(update["rows"]) for update in updates)
        or any(entry != now.classes[n] for n, entry in classes.items())
    ):
        raise CrowError("later steps have replaced all that this one did")
    return Change(
        "undo",
        f"undo: {change.summary}",
        classes=classes,
        updates=updates,
        answers=np.array([answered, before.answers[answered]]),
        held=change.held,
        apart=change.apart,
        undoes=number,
    )


def _still_as_set(before: np.ndarray, after: np.ndarray, now: np.ndarray) -> Ints:
    """Find the rows that a change altered and no later one did. ``now`` may be longer."""
    return np.flatnonzero((after != before) & (now[: len(after)] == after))


def _restored_class(before: Class, after: Class, now: Class) -> Class:
    values: dict[str, Any] = {}
    for name in (entry.name for entry in fields(Class)):
        old, new, present = (getattr(entry, name) for entry in (before, after, now))
        if present == new:
            values[name] = old
        elif isinstance(present, list):  # Take out only what the change put in.
            values[name] = [item for item in present if item in old or item not in new]
        else:
            values[name] = present
    values["named"] |= values["name"] != before.name  # It has been renamed since.
    return Class(**values)


def _refuse_shared_names(now: State, restored: dict[int, Class]) -> None:
    taken: set[str] = set()
    for entry in (dict(enumerate(now.classes)) | restored).values():
        if entry.merged_into is None:
            if entry.name in taken:
                raise CrowError(
                    f"another class is now called {entry.name!r}; rename that one first"
                )
            taken.add(entry.name)
