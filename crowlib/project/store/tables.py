"""The tables of ``project.db``. In memory each is a set of arrays, one for each column.

A row's number is its ``id`` in SQLite. Images and classes refer to each other by those
numbers, so nothing depends on a name. To add a column or a table, add it here and write a
migration.
"""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.checksums import checksum

Texts = NDArray[np.object_]
DTYPES: dict[Any, type] = {Texts: object, Ints: np.int64, Floats: float, Bools: bool}

NONE = -1  # In a column of numbers: no class, answer, step or verdict.
LEFT_OUT = -2  # The answer of a row that was deleted from predictions.csv.
UNSEEN = -3  # As what was taught: the image has arrived since the labels were learned.
BLANKS: dict[type, Any] = {object: "", np.int64: NONE, float: 0, bool: False}


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of one length, which are never altered."""

    @classmethod
    def dtypes(cls) -> dict[str, type]:
        return {column.name: DTYPES[column.type] for column in fields(cls)}

    @classmethod
    def of(cls, length: int = 0, **columns: Any) -> Self:
        """Make rows from a value or a sequence for each column. The rest are blank."""
        arrays: dict[str, np.ndarray] = {}
        for name, dtype in cls.dtypes().items():
            arrays[name] = np.empty(length, dtype)
            arrays[name][:] = columns.pop(name, BLANKS[dtype])
        assert not columns, columns
        return cls(**arrays)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def take(self, rows: Ints | Bools | slice) -> Self:
        return type(self)(*(array[rows] for array in self.columns.values()))

    def join(self, other: Self) -> Self:
        pairs = zip(self.columns.values(), other.columns.values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    @cached_property
    def checksum(self) -> str:
        def content(array: np.ndarray) -> Any:
            if array.dtype == object:
                return json.dumps(array.tolist()).encode()
            return array + 0.0  # SQLite stores -0 as 0.

        return checksum(*map(content, self.columns.values()))


@dataclass(frozen=True, eq=False)
class Images(Table):
    """What is known of each image before anybody has looked at it.

    Attributes
    ----------
    path : its name in the project
    folder, file : its row in `Folders`, and its path there
    earlier_file : the absolute path of the file that it was copied from, if any
    digest : the checksum of its file when it was first seen, or of its features if those
        were given. It identifies the picture for good.
    pixels, stamp : the checksum of the decoded picture, and the file's size and times when
        it last held that; empty if there was no file
    taken : the time in its EXIF data, if any
    given : a JSON object with the other columns of the list that it came from, if any
    batch : 1 for the images of ``crow discover``, and then 2, 3 and so on
    features : the checksum of its unit row among the blobs; empty if it has none
    cluster : the class that it was first put in
    original : the first image that it duplicates, or itself
    """

    path: Texts
    folder: Ints
    file: Texts
    earlier_file: Texts
    digest: Texts
    pixels: Texts
    stamp: Texts
    taken: Texts
    given: Texts
    batch: Ints
    features: Texts
    cluster: Ints
    novelty: Floats
    original: Ints

    @cached_property
    def rows(self) -> dict[str, int]:
        return {path: row for row, path in enumerate(self.path)}

    @cached_property
    def described(self) -> dict[str, Texts]:
        """The columns ``folder`` and ``taken``, and then the user's own."""
        cells = {text: json.loads(text or "{}") for text in dict.fromkeys(self.given)}
        folders = (path.rpartition("/")[0] for path in self.path)
        found = {"folder": np.fromiter(folders, object), "taken": self.taken}
        for name in dict.fromkeys(name for row in cells.values() for name in row):
            values = (cells[text].get(name, "") for text in self.given)
            found[name] = np.fromiter(values, object)
        return found

    @cached_property
    def has_features(self) -> Bools:
        return self.features != ""

    @cached_property
    def is_bare(self) -> Bools:
        """Whether nothing but its name is known, as after the repair of a project."""
        return ~self.has_features & (self.pixels == "")


@dataclass(frozen=True, eq=False)
class Assignments(Table):
    """Each image's class, and what it is learned from. A class may since be merged.

    Attributes
    ----------
    label, confidence : its class now, and roughly the chance that this is right
    answer : the class that a person gave it, or `NONE` or `LEFT_OUT`
    replaced : its label before that answer, or before it followed a copy that was set aside
    together : whether the answer was one of several that a step gave one class
    taught : its answer when the labels were last learned, or `UNSEEN`
    proposed : the class that the learner would move it to if a person agreed, or `NONE`
    followed : the class other than its guess that it got as it joined a review, or `NONE`
    guess, guess_confidence : its class by discovery, or by a later merge, split or swap
    reviewed : whether a person has named, merged, split or swapped its class as a whole
    """

    label: Ints
    confidence: Floats
    answer: Ints
    replaced: Ints
    together: Bools
    taught: Ints
    proposed: Ints
    followed: Ints
    guess: Ints
    guess_confidence: Floats
    reviewed: Bools


@dataclass(frozen=True, eq=False)
class Classes(Table):
    """Every class that the project has had. Row 0 stands for no class.

    Rows are never removed, so no number is used twice.

    Attributes
    ----------
    named : whether the name is a person's, unlike ``novel_3``
    first_name : the name that it was made with, which no later group will get
    source_names : a JSON list of what the source calls it; empty for a novel class
    merged_into : the class that it has become part of, or `NONE`
    present : False once the step that made it has been undone
    """

    name: Texts
    named: Bools
    first_name: Texts
    source_names: Texts
    merged_into: Ints
    present: Bools


@dataclass(frozen=True, eq=False)
class Folders(Table):
    """The folders of images, each by its absolute path and as seen from the project."""

    absolute: Texts
    relative: Texts


@dataclass(frozen=True, eq=False)
class Discoveries(Table):
    """One row, with the checksum of the last discovery's blob."""

    blob: Texts


@dataclass(frozen=True, eq=False)
class Pending(Table):
    """One row, while the first batch is still being encoded.

    Attributes
    ----------
    images : how many of it have yet to join the project
    fitted : how many the project had when its classes were last found
    """

    images: Ints
    fitted: Ints


@dataclass(frozen=True, eq=False)
class AbsentAnswers(Table):
    """The answers for images that have left the target, in case they come back."""

    digest: Texts
    pixels: Texts
    answer: Ints


@dataclass(frozen=True, eq=False)
class Apart(Table):
    """Pairs of classes between which no image moves unless a person moves it.

    ``declared`` says that they were found to differ, and not just split or swapped.
    """

    first: Ints
    second: Ints
    declared: Bools
    present: Bools


@dataclass(frozen=True, eq=False)
class SpotChecks(Table):
    """One row for the last spot check, if there has been one.

    Attributes
    ----------
    images, confirmed : how many of each the project had when it began
    change : the last change before it, whose labels it measures
    current : False once the labels have changed in any other way
    """

    images: Ints
    confirmed: Ints
    change: Ints
    current: Bools


@dataclass(frozen=True, eq=False)
class Sample(Table):
    """The spot check's images, each with its label at the draw.

    Attributes
    ----------
    chance : how likely it was to be drawn next, in proportion to the others
    verdict : 1 if the answer agreed with that label, 0 if not, and `NONE` until then
    """

    image: Ints
    label: Ints
    chance: Floats
    verdict: Ints


@dataclass(frozen=True, eq=False)
class Steps(Table):
    """Everything that a person has done, even if it has been undone since.

    Attributes
    ----------
    kind, summary : the call that made it, and a phrase for people
    undoes : the earlier step that it reverses, or `NONE`
    images : how many the project had before it
    answered : a JSON list of the first few images that it gave an answer
    """

    kind: Texts
    summary: Texts
    time: Texts
    crow_version: Texts
    undoes: Ints
    images: Ints
    answered: Texts


@dataclass(frozen=True, eq=False)
class Changes(Table):
    """What the steps wrote: for each its decision, and then what was learned from it.

    They form a tree, which branches where a person did something new after an undo.

    Attributes
    ----------
    parent : the change before it
    blob : the checksum of the cells that it wrote, and of those that it overwrote
    unlearned : whether the labels after it lack what the decisions teach
    relabelled : how many images it gave another class by learning
    """

    parent: Ints
    step: Ints
    blob: Texts
    unlearned: Bools
    relabelled: Ints


@dataclass(frozen=True, eq=False)
class Head(Table):
    """One row: where the project stands in its history.

    Attributes
    ----------
    change, tip : the last change in effect, and the last that redo can reach
    """

    change: Ints
    tip: Ints
