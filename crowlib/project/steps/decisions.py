"""What a person decides about images and classes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Floats, Ints, group_sums, unit_rows
from crowlib.core.errors import CrowError
from crowlib.core.names import novel_names
from crowlib.core.wording import counted, quoted
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.learning import earlier_labels, embedded
from crowlib.project.steps import spot_check
from crowlib.project.steps.class_names import checked_name
from crowlib.project.store.changes import Change, Step
from crowlib.project.store.state import State, Tables
from crowlib.project.store.tables import LEFT_OUT, NONE, Apart, Classes


def label(
    state: State,
    answers: Mapping[Any, str | None],
    left_out: Iterable[str] = (),
    *,
    audit: bool = True,
    asked: bool = False,
) -> Step:
    """Confirm each path's class. An unknown name makes a class; None is no class."""
    numbers, new = dict(state.numbers), list[str]()
    given = {state.row(path): LEFT_OUT for path in left_out}
    for path, typed in answers.items():
        name = None if typed is None else checked_name(typed, numbers)
        if name is not None and name not in numbers:
            numbers[name] = len(state.classes) + len(new)
            new.append(name)
        given[row_of(state, path)] = NO_CLASS if name is None else numbers[name]
    rows, classes = np.array([*given.items()]).T
    labels, change = classes.clip(NO_CLASS), Change()
    add_classes(change, state, new, named=True)
    change.set("assignments", rows, answer=classes, label=labels, confidence=1)
    now, alike = state.assignments.take(rows), (labels == labels[0]).all()
    fresh = (now.answer == NONE) & (now.label != NO_CLASS)
    replaced = np.where(fresh, now.label, earlier_labels(state, rows))
    change.set(
        "assignments",
        rows,
        replaced=replaced,
        together=alike and len(rows) > 1 and not asked,
    )
    # The answers to a spot check teach nothing yet, so that it measures fixed labels.
    checking = spot_check.judge(change, state, rows, labels, audit)
    images, names = counted(len(rows), "image"), [*state.classes.name, *new]
    if (labels == NO_CLASS).all():
        summary = f"set aside {images}"
    elif alike:
        summary = f'label {images} as "{names[labels[0]]}"'
    else:
        summary = f"label {images}"
    return Step("label", summary, change, teaches=not checking)


def put_back(state: State, paths: Iterable[str]) -> Step:
    """Withdraw answers. A near copy that only followed brings back what it followed."""
    rows = np.unique([row_of(state, path) for path in one_or_more(paths, "path")])
    now, pictures, aside = (
        state.assignments,
        state.images.original,
        state.labels == NO_CLASS,
    )
    followers = rows[aside[rows] & ~state.confirmed[rows]]
    followed = np.isin(pictures, pictures[followers]) & (now.answer == NO_CLASS)
    rows = np.union1d(rows[(aside | state.confirmed)[rows]], np.flatnonzero(followed))
    if not len(rows):
        raise CrowError("none of these images is set aside or confirmed")
    change = spot_check.ended(state).set(
        "assignments",
        rows,
        answer=NONE,
        label=earlier_labels(state, rows),
        confidence=now.guess_confidence[rows],
    )
    return Step("put back", f"put back {counted(len(rows), 'image')}", change)


def rename(state: Tables, old: str, new: str) -> Step:
    """Name a class. A new class that has lost all its images gives up its name."""
    numbers = [state.number(old)]
    if (name := checked_name(new, state.numbers)) != old and name in state.numbers:
        numbers.append(holder := state.numbers[name])
        if holder in state.listed:
            raise CrowError(
                f"there is already a class {name!r}; merge the two if they are the same"
            )
    summary = f'rename "{old}" to "{name}"'
    return Step("rename", summary, _united(state, numbers, name), teaches=False)


def merge(state: Tables, names: Iterable[str], into: str | None) -> Step:
    """Make classes one. Without ``into``, it has the name of the highest `standing`."""
    numbers = [state.number(name) for name in one_or_more(names, "class to merge")]
    if into is None:
        if len(set(numbers)) < 2:
            raise CrowError("give two classes to merge, or one and `into`")
        into = state.classes.name[max(numbers, key=lambda n: standing(state, n))]
    if (name := checked_name(into, state.numbers)) in state.numbers:
        numbers.insert(0, state.numbers[name])
    numbers = list(dict.fromkeys(numbers))
    change, now = _united(state, numbers, name), state.assignments
    if len(numbers) > 1:
        rows = np.flatnonzero(np.isin(state.labels, numbers) & ~state.confirmed)
        _hold(change, rows, now.label[rows])
    summary = f'merge {quoted(state.classes.name[numbers])} into "{name}"'
    return Step("merge", summary, change, teaches=False)


def standing(state: Tables, number: int) -> tuple[bool, bool, int]:
    """Rank a class's name: the source's first, then a person's, then the larger class's."""
    return not state.novel[number], state.classes.named[number], state.sizes[number]


def split(state: State, name: str, points: Floats) -> Step:
    """Part a class in two.

    The name stays with the half that has more confirmed images, or else is more like the
    source's examples, or else is larger.

    ``points`` are all the images in the discovery's space.
    """
    rows = np.flatnonzero(state.labels == state.number(name))
    sides: Ints = np.zeros(len(rows), np.int64)
    if len(rows) > 1:
        sides = kmeans(points[rows], 2, seed=0)
    confirmed, now = state.confirmed[rows], state.assignments
    own = state.merged[state.found.example_classes] == state.number(name)
    examples = embedded(state, state.found.examples[own]).sum(axis=0)
    likeness = unit_rows(group_sums(points[rows], sides, 2)) @ examples
    sizes = np.bincount(sides, minlength=2), np.bincount(sides, confirmed, 2)
    keeps = np.lexsort((-sizes[0], -likeness, -sizes[1]))[0]
    moved, stayed = (
        rows[(sides != keeps) & ~confirmed],
        rows[(sides == keeps) & ~confirmed],
    )
    if not len(moved):
        raise CrowError(
            f"{name!r} cannot be split: it has no unconfirmed images that differ from "
            "the rest. Label some of its images with a new name instead."
        )
    names, change = novel_names(1, state.taken_names), spot_check.ended(state)
    (new,) = add_classes(change, state, names, named=False)
    _hold(change, moved, new)
    _hold(change, stayed, now.label[stayed])
    _draw_border(change, state, state.number(name), new)
    return Step("split", f'split "{names[0]}" from "{name}"', change, teaches=False)


def swap(state: Tables, first: str, second: str) -> Step:
    """Exchange the unconfirmed images of two classes."""
    one, other, change = (
        state.number(first),
        state.number(second),
        spot_check.ended(state),
    )
    if one == other:
        raise CrowError("these two are one class already")
    rows = np.flatnonzero(np.isin(state.labels, [one, other]) & ~state.confirmed)
    if not len(rows):
        raise CrowError(f"{first!r} and {second!r} have no unconfirmed images to swap")
    _hold(change, rows, one + other - state.labels[rows])
    _draw_border(change, state, one, other)
    return Step("swap", f'swap "{first}" and "{second}"', change, teaches=False)


def keep_apart(state: Tables, first: str, second: str) -> Step:
    """Note that two classes differ, so that crow neither mixes them nor proposes to."""
    one, other, change = state.number(first), state.number(second), Change()
    if one == other:
        raise CrowError("these two are one class already")
    _draw_border(change, state, one, other, declared=True)
    return Step("apart", f'keep "{first}" and "{second}" apart', change, teaches=False)


def add_classes(
    change: Change, state: Tables, names: Sequence[str], named: bool
) -> Ints:
    """Have a change make novel classes, and return their numbers."""
    if not names:
        return np.zeros(0, np.int64)
    new = Classes.of(
        len(names), name=names, first_name=names, named=named, present=True
    )
    return change.append(state, "classes", new)


def row_of(state: Tables, path: object) -> int:
    return state.row(os.fspath(path) if isinstance(path, os.PathLike) else path)


def one_or_more(given: Any, what: str) -> list[Any]:
    """Take a single name or path as a list of one."""
    if isinstance(given, str | os.PathLike):
        return [given]
    if not isinstance(given, Iterable) or not (found := list(given)):
        raise CrowError(f"give at least one {what}, not {given!r}")
    return found


def _united(state: Tables, numbers: list[int], name: str) -> Change:
    """Give the first class a name, and make the others part of it.

    Their images keep their own classes' numbers, so a merge can always be taken apart.
    """
    (kept, *others), change = numbers, spot_check.ended(state)
    change.set("classes", others, merged_into=kept)
    if name != state.classes.name[kept]:
        change.set("classes", kept, name=name, named=True)
    rows = np.flatnonzero(np.isin(state.merged[state.assignments.guess], numbers))
    return change.set("assignments", rows, reviewed=True)


def _hold(change: Change, rows: Ints, classes: Any) -> None:
    change.set(
        "assignments", rows, label=classes, guess=classes, proposed=NONE, reviewed=True
    )


def _draw_border(
    change: Change, state: Tables, one: int, other: int, declared: bool = False
) -> None:
    pair = Apart.of(1, first=one, second=other, declared=declared, present=True)
    change.append(state, "apart", pair)
