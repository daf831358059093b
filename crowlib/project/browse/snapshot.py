"""`Snapshot`: a project at one moment, in plain values for a screen."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from crowlib.core.arrays import Bools, Ints
from crowlib.core.checksums import checksum
from crowlib.core.errors import CrowError, unknown
from crowlib.core.wording import printable
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.methods.naming.suggestions import Suggestions
from crowlib.project.browse import proposals
from crowlib.project.browse.neighbours import Neighbours
from crowlib.project.browse.pictures import Pictures
from crowlib.project.browse.suggestions import Suggester
from crowlib.project.browse.summaries import (
    ClassSummary,
    Example,
    ImageSummary,
    SpotCheck,
    StepSummary,
    Suspect,
)
from crowlib.project.learning import Labeller
from crowlib.project.steps import reversal, spot_check
from crowlib.project.store import history, image_columns
from crowlib.project.store.state import State
from crowlib.project.store.tables import NONE

SURE = 0.8  # An image with less confidence is shown as unsure.
COVERS, EXAMPLES = 6, 12

Where = tuple[str, str]  # A column, and one of its values.


@dataclass(frozen=True)
class ImageIndex:
    """What the snapshots of one list of images share. Each part is made on first use."""

    state: State
    labeller: Labeller
    project: Path
    cache: Callable[[], Path]

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours.of(
            self.labeller.points(self.state), self.state.images.cluster
        )

    @cached_property
    def pictures(self) -> Pictures:
        return Pictures(self.state, self.project, self.cache() / "thumbnails")

    @cached_property
    def groups(self) -> dict[str, tuple[dict[str, int], Ints]]:
        """For each column, the number of each value as it is printed, and each image's."""
        images, found = self.state.images, {}
        for name in image_columns.groupable(images):
            keys, group = image_columns.groups(images, [name])
            found[name] = {printable(key): n for n, (key,) in enumerate(keys)}, group
        return found

    @cached_property
    def suggester(self) -> Suggester:
        return Suggester(self.state.features)


class Snapshot:
    """Any thread can read it, since nothing in it is altered.

    Images go by their rows in the table, and classes by numbers that are never used again.
    Text that it describes is fit to print.

    Attributes
    ----------
    revision : identifies the last step in effect
    version : identifies the whole state, and so changes when labels have been learned
    learning : whether the last step's labels are still to come
    example_list : is new whenever a row may mean another example
    """

    def __init__(self, state: State, index: ImageIndex) -> None:
        self._state, self._index = state, index
        self.revision, self.version = state.revision, state.checksum
        self.learning = state.unlearned
        self.doubts, self.example_list = state.found.doubts, state.discovery.checksum

    @cached_property
    def listings(self) -> list[str]:
        """Identify each step in effect that gave images their rows.

        A row means the same image for as long as these are only added to.
        """
        return [
            checksum(f"{step} at {self._state.steps.time[step]}".encode())
            for step in history.listings(self._state)
        ]

    @property
    def pictures(self) -> Pictures:
        return self._index.pictures

    @cached_property
    def suggested(self) -> Suggestions:
        return self._index.suggester(self._state)

    def paths(self, rows: Sequence[int]) -> list[str]:
        return self._state.images.path[self._checked(rows)].tolist()

    def rows(self, paths: Sequence[str]) -> list[int]:
        """Find the images of these paths, as far as it has them."""
        rows = self._state.images.rows
        return [rows[path] for path in paths if path in rows]

    def name(self, number: int) -> str | None:
        """Return what a class is called. One that has been merged away is refused."""
        name = self._state.classes.name[now := self._now(number)]
        if now != number:
            raise CrowError(f'this class has been merged into "{name}"')
        return name or None

    def number(self, name: str) -> int:
        return self._state.number(name)

    @property
    def columns(self) -> list[str]:
        """The columns that tell some of the images from others, to filter or count by."""
        return [
            name for name, (values, _) in self._index.groups.items() if len(values) > 1
        ]

    def values(self, column: str) -> list[str]:
        """List a column's distinct values."""
        return [*self._groups(column)[0]]

    def classes(self, where: Where | None = None) -> list[ClassSummary]:
        """List class 0, the source's classes, and the others that have images.

        With ``where``, all is of the images that have that value in that column.
        """
        state, classes, chosen = self._state, self._state.classes, self._chosen(where)
        sizes, confirmed, unsure = (
            np.bincount(state.labels[marked], minlength=len(classes)).tolist()
            for marked in (chosen, state.confirmed & chosen, self._unsure & chosen)
        )
        covers = self._covers(chosen, np.array(sizes))
        return [
            ClassSummary(
                id=number,
                name=printable(classes.name[number]),
                novel=bool(state.novel[number]),
                named=bool(classes.named[number]),
                images=sizes[number],
                confirmed=confirmed[number],
                unsure=unsure[number],
                covers=covers[number],
                example=self.pictures.examples.get(number, [None])[0],
                suggested=self.suggested.get(number, ()),
            )
            for number in (NO_CLASS, *state.listed)
        ]

    def members(self, number: int, where: Where | None = None) -> tuple[int, Ints]:
        """Return a class's number now, and its images from least sure to confirmed."""
        state, number = self._state, self._now(number)
        outermost_first = self._index.neighbours.by_typicality[::-1]
        wanted = (state.labels == number) & self._chosen(where)
        rows = outermost_first[wanted[outermost_first]]
        keys = state.assignments.confidence[rows], state.confirmed[rows]
        return number, rows[np.lexsort(keys)]

    def examples(self, number: int) -> list[Example]:
        """Return a class's most typical examples, if they can be shown."""
        state, examples = self._state, self.pictures.examples
        parts = np.flatnonzero(state.merged == self._now(number)).tolist()
        rows = [row for part in parts for row in examples.get(part, [])][:EXAMPLES]
        return [Example(row, printable(state.found.example_files[row])) for row in rows]

    def suspects(self) -> list[Suspect]:
        """List the examples whose labels looked wrong to the discovery."""
        found = self._state.found
        numbered = enumerate(found.suspects, len(found.example_files))
        return [Suspect(row, *map(printable, texts)) for row, texts in numbered]

    def images(self, rows: Sequence[int]) -> list[ImageSummary]:
        state, images = self._state, self._state.images
        return [
            ImageSummary(
                id=row,
                path=printable(images.path[row]),
                label=int(state.labels[row]),
                confidence=float(state.assignments.confidence[row]),
                confirmed=bool(state.confirmed[row]),
                unsure=bool(self._unsure[row]),
                duplicate_of=None if first == row else printable(images.path[first]),
            )
            for row in self._checked(rows).tolist()
            for first in [images.original[row]]
        ]

    def questions(
        self, n: int, skipped: Sequence[int] = ()
    ) -> list[proposals.Question]:
        """Choose what `Project.ask` would, with look-alikes and likely answers."""
        tools = self._index.labeller, self._index.neighbours
        # The spot check's images are left to it, as picking them out would bias it.
        passed = np.union1d(self._checked(skipped), spot_check.waiting(self._state))
        return proposals.questions(self._state, *tools, n, passed)

    def choices(self, row: int) -> list[int]:
        """List an image's class, and the next likeliest."""
        return proposals.choices(
            self._state, self._index.labeller, self._checked([row])
        )[0]

    def merge_proposals(self) -> list[tuple[int, int]]:
        """List the pairs of `Project.merge_proposals` by their numbers."""
        return proposals.pairs(self._state, self._index.neighbours.points)

    def move_proposals(self) -> list[proposals.Move]:
        """Group the images of `Project.move_proposals` by their two classes."""
        return proposals.moves(self._state)

    def steps(self) -> list[StepSummary]:
        """List what has been done, latest first. A reversal shows in what it reversed."""
        state, taken = self._state, history.steps_taken(self._state)
        undone, reversible = history.reversed_steps(state), reversal.reversible(state)
        last = {history.to_undo(state), max(taken)}
        return [
            self._summary(n, taken[n], n in last or n in reversible, n in undone)
            for n in [*taken][:0:-1]
            if state.steps.undoes[n] == NONE
        ]

    def last_step(self) -> StepSummary | None:
        """Describe the step that is the next to be undone."""
        step, changes = history.steps_taken(self._state).popitem()
        return self._summary(step, changes, True, False) if step else None

    def next_step(self) -> str | None:
        """Say what redo would do."""
        step = history.to_redo(self._state)
        return None if step is None else printable(self._state.steps.summary[step])

    def spot_check(self) -> SpotCheck | None:
        """Describe the last random sample. It has no estimate from just a few answers."""
        if not (state := self._state).spot_check:
            return None
        given, check = spot_check.verdicts(state), state.spot_check
        enough = min(
            spot_check.FEWEST_CHECKED, (check.images[0] - check.confirmed[0]) / 2
        )
        checked = int((given != NONE).sum())
        return SpotCheck(
            waiting=spot_check.waiting(state).tolist(),
            drawn=len(given),
            checked=checked,
            right=int((given == 1).sum()),
            current=spot_check.is_current(state),
            accuracy=spot_check.estimate(state) if checked >= max(enough, 1) else None,
        )

    def _summary(
        self, step: int, changes: list[int], can_undo: bool, undone: bool
    ) -> StepSummary:
        steps = self._state.steps
        return StepSummary(
            id=step,
            summary=printable(steps.summary[step]),
            images=json.loads(steps.answered[step])
            if can_undo and steps.kind[step] != "discover"
            else [],
            changed=history.n_relabelled(self._state, changes),
            can_undo=can_undo,
            undone=undone,
        )

    @cached_property
    def _unsure(self) -> Bools:
        return self._state.assignments.confidence < SURE

    def _checked(self, rows: Sequence[int]) -> Ints:
        """Check numbers that are to stand for images, and drop any repeats."""
        if stray := [row for row in rows if not 0 <= row < len(self._state.images)]:
            raise CrowError(f"there is no image {stray[0]}")
        return np.array([*dict.fromkeys(rows)], np.int64)

    def _now(self, number: int) -> int:
        classes = self._state.classes
        if not (0 <= number < len(classes) and classes.present[number]):
            raise CrowError("this class is no longer in the project")
        return int(self._state.merged[number])

    def _groups(self, column: str) -> tuple[dict[str, int], Ints]:
        if column not in self._index.groups:
            raise unknown("column", column, self._index.groups)
        return self._index.groups[column]

    def _chosen(self, where: Where | None) -> Bools:
        if not where:
            return np.ones(len(self._state.images), bool)
        numbers, group = self._groups(where[0])
        return group == numbers.get(where[1], NONE)

    def _covers(self, chosen: Bools, sizes: Ints) -> list[list[int]]:
        """For each class: confirmed images, then sure ones, the most typical first."""
        state, rows = self._state, self._index.neighbours.by_typicality
        rows = rows if chosen.all() else rows[chosen[rows]]
        keys = (3 * state.labels + np.where(state.confirmed, 0, 1 + self._unsure))[rows]
        # NumPy sorts small integers in linear time.
        small = keys.astype(np.min_scalar_type(keys.max(initial=0)))
        rows = rows[np.argsort(small, kind="stable")]
        starts = np.cumsum(sizes) - sizes
        ends = starts + np.minimum(sizes, COVERS)
        return [
            rows[start:end].tolist() for start, end in zip(starts, ends, strict=True)
        ]
