"""Turn what a person decides into changes, or say why it cannot be done."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from crowlib.artifacts.changes import LEFT_OUT, Change, Class
from crowlib.clustering.kmeans import kmeans
from crowlib.core.arrays import Ints
from crowlib.core.errors import CrowError
from crowlib.core.names import novel_names
from crowlib.core.wording import counted, quoted
from crowlib.methods.learning.learner import Belief
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.labels import embedded
from crowlib.project.state import State

LEAD = 0.05  # Keeps an image in the class that a merge or a split has put it in.


def label(
    state: State, answers: Mapping[str, str | None], left_out: Iterable[str] = ()
) -> Change:
    """Confirm each path's class. An unknown name makes a class; None is no class."""
    numbers, new = dict(state.numbers), dict[int, Class]()
    pairs = [(state.row(path), LEFT_OUT) for path in left_out]
    for path, typed in answers.items():
        row = state.row(os.fspath(path) if isinstance(path, os.PathLike) else path)
        name = None if typed is None else _name(state, typed)
        if name is not None and name not in numbers:
            numbers[name] = len(state.classes) + len(new)
            new[numbers[name]] = Class(name)
        pairs.append((row, NO_CLASS if name is None else numbers[name]))
    summary = f"label {counted(len(pairs), 'image')}"
    return _answered(state, summary, np.array(pairs).T, new)


def confirm(state: State, rows: Ints, classes: Ints) -> Change:
    """Give each row a class that exists."""
    images, first = counted(len(rows), "image"), int(classes[0])
    if (classes != first).any():
        summary = f"confirm {images}"
    elif first == NO_CLASS:
        summary = f"set aside {images}"
    else:
        summary = f'label {images} as "{state.classes[first].name}"'
    return _answered(state, summary, np.array([rows, classes]), {})


def confirm_as(state: State, rows: Ints, typed: str) -> Change:
    """Give all the rows one class by its name, which may be new."""
    name = _name(state, typed)
    number = state.numbers.get(name, len(state.classes))
    new = {} if name in state.numbers else {number: Class(name)}
    summary = f'label {counted(len(rows), "image")} as "{name}"'
    return _answered(state, summary, np.array([rows, np.full(len(rows), number)]), new)


def _answered(
    state: State, summary: str, answers: Ints, new: dict[int, Class]
) -> Change:
    """The answers of an open audit wait, so that it measures fixed labels."""
    audit = state.audit
    held = bool(
        audit and audit.current and audit.shown.keys() >= {*answers[0].tolist()}
    )
    return Change("label", summary, classes=new, answers=answers, held=held)


def keep_apart(state: State, first: int, second: int) -> Change:
    """Note that two classes differ, so that their merging is not proposed again."""
    one, other = (state.classes[number].name for number in (first, second))
    summary = f'keep "{one}" and "{other}" apart'
    return Change("apart", summary, apart=[first, second], held=True)


def rename(state: State, belief: Belief, old: str, new: str) -> Change:
    """Name a class. A new class that has lost all its images gives up its name."""
    numbers = [state.number(old)]
    if (name := _name(state, new)) != old and name in state.numbers:
        numbers.append(holder := state.numbers[name])
        if not state.novel[holder] or (belief.labels == holder).any():
            raise CrowError(
                f"there is already a class {name!r}; merge the two if they are the same"
            )
    change = _unite(state, belief, numbers, name)
    return replace(change, kind="rename", summary=f'rename "{old}" to "{name}"')


def merge(state: State, belief: Belief, names: Iterable[str], into: str) -> Change:
    names = [names] if isinstance(names, str) else list(names)
    if not names:
        raise CrowError("give at least one class to merge")
    numbers = [state.number(name) for name in names]
    if (name := _name(state, into)) in state.numbers:
        numbers.insert(0, state.numbers[name])
    return _unite(state, belief, list(dict.fromkeys(numbers)), name)


def _unite(state: State, belief: Belief, numbers: list[int], name: str) -> Change:
    """Give the first class a name, and the images of all the others."""
    kept, *others = numbers
    parts = [state.classes[number] for number in numbers]
    former = sorted({n for part in parts for n in (part.name, *part.former)} - {name})
    sources = [source for part in parts for source in part.source_names]
    named = parts[0].named or parts[0].name != name
    classes = {n: replace(state.classes[n], merged_into=kept) for n in others}
    classes[kept] = Class(name, sources, named, former)
    rows = np.flatnonzero(np.isin(state.evidence.guesses, numbers))
    updates: list[dict[str, np.ndarray]] = [
        {"rows": rows, "vouched": np.ones(len(rows), bool)}
    ]
    if others:
        rows = np.flatnonzero(np.isin(belief.labels, numbers) & ~state.confirmed)
        updates.append(_moved(rows, kept, state.images.leads[rows] + LEAD))
    summary = f'merge {quoted(part.name for part in parts)} into "{name}"'
    return Change("merge", summary, classes=classes, updates=updates)


def split(state: State, belief: Belief, name: str) -> Change:
    """Part a class in two. The side with more confirmed images, or more, keeps its name."""
    number = state.number(name)
    rows = np.flatnonzero(belief.labels == number)
    sides: Ints = np.zeros(len(rows), np.int64)
    if len(rows) > 1:
        sides = kmeans(embedded(state, state.images.features[rows]), 2, seed=0)
    confirmed = state.confirmed[rows]
    keeps = np.bincount(sides, confirmed * len(rows) + 1, 2).argmax()
    moved = rows[(sides != keeps) & ~confirmed]
    if not len(moved):
        raise CrowError(
            f"{name!r} cannot be split: it has no unconfirmed images that differ from "
            "the rest. Label some of its images with a new name instead."
        )
    (fresh,), new = novel_names(1, state.taken_names), len(state.classes)
    # Only earlier answers for this class could draw the images back.
    drawn_back = (state.resolved(state.answers) == number).any()
    leads = belief.scores[moved].clip(0) * drawn_back + LEAD
    stayed = rows[(sides == keeps) & ~confirmed]
    return Change(
        "split",
        f'split "{fresh}" from "{name}"',
        classes={new: Class(fresh, named=False)},
        updates=[
            _moved(moved, new, leads),
            _moved(stayed, number, state.images.leads[stayed]),
        ],
    )


def _moved(rows: Ints, number: int, leads: np.ndarray) -> dict[str, np.ndarray]:
    guesses, vouched = np.full(len(rows), number), np.ones(len(rows), bool)
    return {"rows": rows, "guesses": guesses, "leads": leads, "vouched": vouched}


def _name(state: State, typed: object) -> str:
    """An existing class's name as it is, or a new one with tidy spaces and accents."""
    if not isinstance(typed, str):
        raise CrowError(f"a class's name must be text, not {typed!r}")
    if typed in state.numbers:
        return str(typed)
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not name:
        raise CrowError("a class's name cannot be empty")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise CrowError(f"the name {name!r} contains a control character")
    return name
