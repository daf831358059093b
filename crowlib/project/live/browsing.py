"""Describe a snapshot's classes, images and history, in plain values for a screen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowlib.artifacts.changes import Change
from crowlib.core.arrays import Bools, Ints
from crowlib.core.wording import printable
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project import audit, reversal
from crowlib.project.history import SILENT
from crowlib.project.live.snapshot import Snapshot

SURE = 0.8  # An image with less confidence is shown as unsure.
COVERS, EXAMPLES, STEP_IMAGES = 6, 12, 4


@dataclass(frozen=True)
class ClassSummary:
    """A class and its counts. The one whose ``id`` is 0 holds the images of no class.

    Attributes
    ----------
    covers : a few of its surest and most typical images
    example : the most typical of the source's images of it
    suggested : names that would suit it, while it has none from a person
    """

    id: int
    name: str
    novel: bool
    named: bool
    images: int
    confirmed: int
    unsure: int
    covers: list[int]
    example: int | None
    suggested: Sequence[str]


@dataclass(frozen=True)
class ImageSummary:
    id: int
    path: str
    label: int
    confidence: float
    confirmed: bool
    unsure: bool
    duplicate_of: str | None


@dataclass(frozen=True)
class Example:
    """One of the source's labelled images."""

    id: int
    path: str


@dataclass(frozen=True)
class Step:
    """A change, with a few of the images that it answered.

    Attributes
    ----------
    last : whether a plain undo would take it back
    reversible, reversed : whether it can be undone by itself, and whether it has been
    """

    id: int
    summary: str
    images: list[int]
    last: bool
    reversible: bool
    reversed: bool


@dataclass(frozen=True)
class SpotCheck:
    """A random sample: its unanswered images, and the estimate from the others."""

    waiting: list[int]
    drawn: int
    right: int
    accuracy: audit.Accuracy | None


def classes(snapshot: Snapshot) -> list[ClassSummary]:
    """List the source's classes, the others that have images, and class 0."""
    state, labels, sizes = snapshot.state, snapshot.belief.labels, snapshot.sizes
    confirmed, unsure = (
        np.bincount(labels[marked], minlength=len(sizes)).tolist()
        for marked in (state.confirmed, _unsure(snapshot))
    )
    numbers = [n for n in state.numbers.values() if sizes[n] or not state.novel[n]]
    covers = _covers(snapshot)
    return [
        ClassSummary(
            id=number,
            name=printable(entry.name),
            novel=entry.novel,
            named=entry.named,
            images=int(sizes[number]),
            confirmed=confirmed[number],
            unsure=unsure[number],
            covers=covers[number],
            example=snapshot.pictures.examples.get(number, [None])[0],
            suggested=() if entry.named else snapshot.suggested.get(number, ()),
        )
        for number, entry in ((n, state.classes[n]) for n in [NO_CLASS, *numbers])
    ]


def members(snapshot: Snapshot, number: int) -> Ints:
    """Return a class's images from the least sure to the surest, and then the confirmed."""
    outermost_first = snapshot.space.by_typicality[::-1]
    rows = outermost_first[snapshot.belief.labels[outermost_first] == number]
    keys = snapshot.belief.confidence[rows], snapshot.state.confirmed[rows]
    return rows[np.lexsort(keys)]


def images(snapshot: Snapshot, rows: Ints) -> list[ImageSummary]:
    state, belief, paths = snapshot.state, snapshot.belief, snapshot.state.images.paths
    confirmed, unsure = state.confirmed, _unsure(snapshot)
    return [
        ImageSummary(
            id=row,
            path=printable(paths[row]),
            label=int(belief.labels[row]),
            confidence=float(belief.confidence[row]),
            confirmed=bool(confirmed[row]),
            unsure=bool(unsure[row]),
            duplicate_of=None if first == row else printable(paths[first]),
        )
        for row, first in zip(rows.tolist(), state.originals[rows], strict=True)
    ]


def examples(snapshot: Snapshot, number: int) -> list[Example]:
    """Return the most typical of the source's images of a class, if they can be shown."""
    state, examples = snapshot.state, snapshot.pictures.examples
    parts = np.flatnonzero(state.merged == number).tolist()
    rows = [row for part in parts for row in examples.get(part, [])][:EXAMPLES]
    return [Example(row, printable(state.start.example_files[row])) for row in rows]


def steps(snapshot: Snapshot) -> list[Step]:
    """List what has been done, latest first. A reversal shows only in what it reversed."""
    changes, numbers = snapshot.changes, _undoable(snapshot)
    reversible = reversal.reversible(changes)
    undone = {change.undoes for change in changes}
    return [
        Step(
            id=n,
            summary=printable(changes[n].summary),
            images=_answered(changes[n]) if n in reversible else [],
            last=n == numbers[0],
            reversible=n in reversible,
            reversed=n in undone,
        )
        for n in numbers
        if changes[n].undoes is None
    ]


def last_step(snapshot: Snapshot) -> str | None:
    """Say what an undo would take back."""
    numbers = _undoable(snapshot)
    return printable(snapshot.changes[numbers[0]].summary) if numbers else None


def spot_check(snapshot: Snapshot) -> SpotCheck | None:
    """Describe the last random sample. One that is out of date has nothing waiting."""
    if not (sample := snapshot.state.audit):
        return None
    waiting = [
        row for row in sample.shown if sample.current and row not in sample.right
    ]
    accuracy = audit.estimate(snapshot.state) if sample.right else None
    return SpotCheck(waiting, len(sample.shown), sum(sample.right.values()), accuracy)


def _undoable(snapshot: Snapshot) -> list[int]:
    """Number the changes that undo would take back, in turn."""
    numbers = range(len(snapshot.changes) - 1, 0, -1)
    return [n for n in numbers if snapshot.changes[n].kind not in SILENT]


def _answered(change: Change) -> list[int]:
    return [] if change.answers is None else change.answers[0, :STEP_IMAGES].tolist()


def _unsure(snapshot: Snapshot) -> Bools:
    return snapshot.belief.confidence < SURE


def _covers(snapshot: Snapshot) -> list[list[int]]:
    """For each class: confirmed images, then sure ones, and typical ones among equals."""
    rows, sizes = snapshot.space.by_typicality, snapshot.sizes
    tiers = np.where(snapshot.state.confirmed, 0, 1 + _unsure(snapshot))
    keys = (3 * snapshot.belief.labels + tiers)[rows]
    # NumPy sorts small integers in linear time.
    rows = rows[np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")]
    starts = np.cumsum(sizes) - sizes
    ends = starts + np.minimum(sizes, COVERS)
    return [rows[start:end].tolist() for start, end in zip(starts, ends, strict=True)]
