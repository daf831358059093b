"""What a project's changes add up to."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from crowlib.artifacts.changes import UNANSWERED, Change, Class, Images, Start
from crowlib.core.arrays import Bools, Ints
from crowlib.core.errors import CrowError, unknown
from crowlib.data.decoding.scales import Scales
from crowlib.methods.learning.posterior import NO_CLASS, Evidence


@dataclass(frozen=True)
class Audit:
    """A random sample of the images that were unconfirmed when it began.

    Attributes
    ----------
    shown, right : by row, the class that it had, and whether its answer agreed
    current : False once the labels have changed in any other way
    """

    n_images: int
    n_confirmed: int
    shown: dict[int, int] = field(default_factory=dict)
    right: dict[int, bool] = field(default_factory=dict)
    current: bool = True


@dataclass(frozen=True)
class State:
    """A project after some change. Nothing in it is ever altered.

    Attributes
    ----------
    classes : by number; the first stands for "not any class"
    answers : each image's confirmed class, or a negative number
    taught : the same without the answers that are held back from learning
    originals : the first image that each one duplicates, or itself
    apart : the pairs of classes that a person has found to differ
    """

    start: Start
    folders: list[list[str]]
    classes: list[Class]
    images: Images
    answers: Ints
    taught: Ints
    originals: Ints
    audit: Audit | None = None
    apart: frozenset[frozenset[int]] = frozenset()

    @property
    def encoded(self) -> bool:
        """False for a folder of version 0.1, until its features are needed."""
        return self.images.features.shape[1] > 0

    @property
    def scales(self) -> Scales | None:
        backbone = self.start.model.backbone
        return backbone.scales if backbone else None

    @property
    def confirmed(self) -> Bools:
        return self.answers != UNANSWERED

    @cached_property
    def merged(self) -> Ints:
        """The class that each one is now."""
        now = np.arange(len(self.classes))
        for number in range(len(now)):
            while (into := self.classes[now[number]].merged_into) is not None:
                now[number] = into
        return now

    @cached_property
    def novel(self) -> Bools:
        """Whether each class is none of the source's."""
        return np.array([entry.novel for entry in self.classes])

    @cached_property
    def named(self) -> Bools:
        """Whether each class has a name from a person, unlike ``novel_3``."""
        return np.array([entry.named for entry in self.classes])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each class that is in use, by name."""
        live = np.unique(self.merged[NO_CLASS + 1 :]).tolist()
        return {self.classes[number].name: number for number in live}

    @cached_property
    def rows(self) -> dict[str, int]:
        return {path: row for row, path in enumerate(self.images.paths)}

    @cached_property
    def evidence(self) -> Evidence:
        images, guesses = self.images, self.merged[self.images.guesses]
        answers, named = self.resolved(self.taught), self.named[guesses]
        return Evidence(
            guesses, images.confidence, answers, images.leads, images.vouched, named
        )

    @property
    def taken_names(self) -> set[str]:
        """Every name that a class has had. A new group never gets one of them."""
        return {n for c in self.classes for n in (c.name, *c.former, *c.source_names)}

    def resolved(self, answers: Ints) -> Ints:
        return np.where(answers < 0, answers, self.merged[answers.clip(0)])

    def row(self, path: object) -> int:
        if not isinstance(path, str) or path not in self.rows:
            raise CrowError(
                f"unknown image {path!r}; images go by the path column of the table, "
                f"such as {self.images.paths[0]!r}"
            )
        return self.rows[path]

    def number(self, name: object) -> int:
        if not isinstance(name, str) or name not in self.numbers:
            raise unknown("class", str(name), self.numbers)
        return self.numbers[name]


def applied(state: State | None, change: Change) -> State:
    """Return the state after a change. The first change must be a discovery."""
    state = None if change.start else state
    folders = [*(state.folders if state else []), *change.folders]
    classes = dict(enumerate(state.classes if state else [Class("")])) | change.classes
    listed = [classes[number] for number in range(len(classes))]
    if change.start:
        assert change.images is not None
        blank, rows = (
            np.full(len(change.images), UNANSWERED),
            np.arange(len(change.images)),
        )
        state = State(change.start, folders, listed, change.images, blank, blank, rows)
    else:
        assert state
        state = replace(state, folders=folders, classes=listed)
        if change.images is not None:
            state = _with_images(state, change.images)
    if change.scales and (made := state.start.model).backbone:
        backbone = replace(made.backbone, scales=change.scales)
        state = replace(
            state, start=replace(state.start, model=replace(made, backbone=backbone))
        )
    for update in change.updates:
        state = replace(state, images=_updated(state.images, **update))
    if change.originals is not None:
        state = replace(state, originals=change.originals)
    if change.answers is not None:
        state = _with_answers(state, *change.answers)
    if change.drawn is not None:
        state = _with_sample(state, *change.drawn)
    if change.apart:
        pair, others = {frozenset(change.apart)}, state.apart
        state = replace(state, apart=others - pair if change.undoes else others | pair)
    if not change.held:
        audit = state.audit and replace(state.audit, current=False)
        state = replace(state, taught=state.answers, audit=audit)
    return state


def _with_images(state: State, new: Images) -> State:
    answers, taught = (
        np.pad(array, (0, len(new)), constant_values=UNANSWERED)
        for array in (state.answers, state.taught)
    )
    return replace(state, images=state.images.join(new), answers=answers, taught=taught)


def _updated(images: Images, rows: Ints | None, **values: np.ndarray) -> Images:
    """Replace some rows of some fields, or, without ``rows``, those fields whole."""
    if rows is not None:
        for name, new in values.items():
            values[name] = getattr(images, name).copy()
            values[name][rows] = new
    return replace(images, **values)


def _with_answers(state: State, rows: Ints, classes: Ints) -> State:
    answers = state.answers.copy()
    answers[rows] = classes
    if audit := state.audit:
        verdicts = {
            row: bool(state.merged[audit.shown[row]] == max(answer, NO_CLASS))
            for row, answer in zip(rows.tolist(), classes.tolist(), strict=True)
            if row in audit.shown
        }
        right = (audit.right | verdicts).items()
        standing = {row: ok for row, ok in right if answers[row] != UNANSWERED}
        audit = replace(audit, right=standing)
    return replace(state, answers=answers, audit=audit)


def _with_sample(state: State, rows: Ints, classes: Ints) -> State:
    audit = state.audit
    if not (audit and audit.current):
        audit = Audit(len(state.images), int(state.confirmed.sum()))
    shown = dict(zip(rows.tolist(), classes.tolist(), strict=True))
    return replace(state, audit=replace(audit, shown=audit.shown | shown))
