"""A project at one moment: its tables, and what follows from them."""

import json
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from crowlib.artifacts.model import Backbone, Model
from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.checksums import checksum
from crowlib.core.errors import CrowError, unknown
from crowlib.data.decoding.scales import Scales
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project.store import tables
from crowlib.project.store.tables import NONE, Table


@dataclass(frozen=True)
class Discovery:
    """What ``crow discover`` found, before any correction.

    Attributes
    ----------
    classes : the project's class for each of the model's codes
    examples, example_classes : a sample of the source's features, and their classes
    source : SOURCE, absolute and as seen from the project, if it is known
    example_folder, example_files : the examples' folder in the same two ways, and each
        one's path there
    doubts : why the discovery was unsure of its result, if it was
    suspects : for each example whose label looks wrong, its path, that label and the
        class that it seems to show. They are not among ``examples``.
    lacks_nouns : whether the model is to get the English nouns, once they are embedded
    """

    model: Model
    classes: Ints
    examples: Floats
    example_classes: Ints
    source: list[str] = field(default_factory=list)
    example_folder: list[str] = field(default_factory=list)
    example_files: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    suspects: list[list[str]] = field(default_factory=list)
    lacks_nouns: bool = False


@dataclass(frozen=True, eq=False)
class Tables:
    """All of a project's tables. Any thread can read them, since none is ever altered."""

    images: tables.Images
    assignments: tables.Assignments
    classes: tables.Classes
    folders: tables.Folders
    discovery: tables.Discoveries
    pending: tables.Pending
    absent_answers: tables.AbsentAnswers
    apart: tables.Apart
    spot_check: tables.SpotChecks
    sample: tables.Sample
    steps: tables.Steps
    changes: tables.Changes
    head: tables.Head

    @cached_property
    def checksum(self) -> str:
        return checksum(*(getattr(self, name).checksum.encode() for name in TABLES))

    @cached_property
    def merged(self) -> Ints:
        """The class that each one is now."""
        into = self.classes.merged_into
        now = np.where(into == NONE, np.arange(len(into)), into)
        while (now[now] != now).any():
            now = now[now]
        return now

    @cached_property
    def labels(self) -> Ints:
        return self.merged[self.assignments.label]

    @cached_property
    def answers(self) -> Ints:
        """Each image's confirmed class as it is now, or a negative number."""
        given = self.assignments.answer
        return np.where(given < 0, given, self.merged[given.clip(0)])

    @cached_property
    def confirmed(self) -> Bools:
        return self.assignments.answer != NONE

    @cached_property
    def sizes(self) -> Ints:
        """How many images each class has."""
        return np.bincount(self.labels, minlength=len(self.classes))

    @cached_property
    def novel(self) -> Bools:
        """Whether each class is none of the source's, and has none merged into it."""
        known = self.merged[self.classes.source_names != ""]
        return np.bincount(known, minlength=len(self.classes)) == 0

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each class that is in use, by name."""
        used = np.flatnonzero(self.classes.present & (self.classes.merged_into == NONE))
        return {self.classes.name[n]: n for n in used.tolist() if n != NO_CLASS}

    @property
    def listed(self) -> list[int]:
        """The source's classes, and the others that have images."""
        return [n for n in self.numbers.values() if self.sizes[n] or not self.novel[n]]

    @property
    def taken_names(self) -> set[str]:
        """The names that a new group must not get."""
        sources = map(self.source_names, range(len(self.classes)))
        return {*self.classes.name, *self.classes.first_name}.union(*sources)

    @property
    def revision(self) -> str:
        """Identifies the last step in effect. An undo brings an earlier revision back."""
        step = self.changes.step[self.head.change[0]]
        return f"{step} at {self.steps.time[step]}"

    @property
    def n_missing(self) -> int:
        """How many images of the first batch have yet to be encoded."""
        return int(self.pending.images.sum())

    @property
    def unlearned(self) -> bool:
        """Whether the labels lack what the decisions teach."""
        return bool(self.changes.unlearned[self.head.change].any())

    def source_names(self, number: int) -> list[str]:
        return json.loads(self.classes.source_names[number] or "[]")

    def row(self, path: object) -> int:
        if not isinstance(path, str) or path not in self.images.rows:
            raise CrowError(
                f"unknown image {path!r}; images go by the path column of the table, "
                f"such as {self.images.path[0]!r}"
            )
        return self.images.rows[path]

    def number(self, name: object) -> int:
        if not isinstance(name, str) or name not in self.numbers:
            raise unknown("class", str(name), self.numbers)
        return self.numbers[name]


@dataclass(frozen=True, eq=False)
class State(Tables):
    """The tables, with the blobs that they name.

    Attributes
    ----------
    features : a unit row for each image, or zeros if it has none
    found : the last discovery
    """

    features: Floats
    found: Discovery

    @property
    def backbone(self) -> Backbone | None:
        return self.found.model.backbone

    @property
    def scales(self) -> Scales | None:
        """How the backbone turns deep images into pictures."""
        return self.backbone.scales if self.backbone else None

    @property
    def image_list(self) -> str:
        """Identifies the list of images and examples, and so what a row's number means."""
        parts = self.images, self.folders, self.discovery
        return checksum(*(table.checksum.encode() for table in parts))


TABLES: dict[str, Any] = {column.name: column.type for column in fields(Tables)}
EMPTY = Tables(*(kind.of() for kind in TABLES.values()))


def tables_of(state: Tables, **replaced: Table) -> dict[str, Any]:
    return {name: getattr(state, name) for name in TABLES} | replaced
