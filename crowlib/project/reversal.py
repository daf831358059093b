"""Undo one earlier change, and keep all that was decided after it.

The reversal is a new change. It restores each thing that the earlier change set, unless
a later change has set it again.
"""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from crowlib.artifacts.changes import UNANSWERED, Change, Class, Images
from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.project.state import State, applied

KINDS = ("label", "rename", "merge", "split", "apart")
IMAGE_FIELDS = ("guesses", "leads", "vouched")


def reversible(changes: Sequence[Change]) -> set[int]:
    """Return the numbers of the changes that can be reversed."""
    return {n for n, change in _standing(changes).items() if change.kind in KINDS}


def reverse(
    changes: Sequence[Change], number: int, before: State, now: State
) -> Change:
    """Make the change that reverses one of ``changes``, given the state before that."""
    change = changes[number]
    after = applied(before, change)
    classes = {
        n: _restored_class(before.classes[n], after.classes[n], now.classes[n])
        for n in change.classes
        if n < len(before.classes)
    }
    _refuse_shared_names(now, classes)
    images = [state.images for state in (before, after, now)]
    updates = {name: _restored_field(name, *images) for name in IMAGE_FIELDS}
    answers = _answers_without(changes, number, now)
    renamed = any(
        (entry.name, entry.merged_into)
        != (now.classes[n].name, now.classes[n].merged_into)
        for n, entry in classes.items()
    )
    if not (renamed or answers.size or updates["guesses"]["rows"].size or change.apart):
        raise CrowError("later steps have replaced all that this one did")
    return Change(
        "undo",
        f"undo: {change.summary}",
        classes=classes,
        updates=[*updates.values()],
        answers=answers,
        held=change.held,
        apart=change.apart,
        undoes=number,
    )


def _standing(changes: Sequence[Change]) -> dict[int, Change]:
    """The changes that still count. A discovery repeats what it keeps of the past."""
    start = max(number for number, change in enumerate(changes) if change.start)
    undone = {change.undoes for change in changes}
    numbers = (n for n in range(start, len(changes)) if n not in undone)
    return {n: changes[n] for n in numbers if changes[n].undoes is None}


def _answers_without(changes: Sequence[Change], number: int, now: State) -> Ints:
    """Return the rows, and their classes, whose answers would differ without a change."""
    answers = np.full(len(now.answers), UNANSWERED)
    for n, change in _standing(changes).items():
        if n != number and change.answers is not None:
            answers[change.answers[0]] = change.answers[1]
    rows = np.flatnonzero(answers != now.answers)
    return np.array([rows, answers[rows]])


def _restored_field(
    name: str, before: Images, after: Images, now: Images
) -> dict[str, Any]:
    old, new, present = (getattr(images, name) for images in (before, after, now))
    rows = np.flatnonzero((new != old) & (present[: len(new)] == new))
    return {"rows": rows, name: old[rows]}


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
