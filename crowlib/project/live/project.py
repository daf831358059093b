"""`LiveProject`: a `Project` that stores a decision at once, and learns from it later."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from crowlib.artifacts.changes import Change
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.features.embedder import cache_folder
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project import audit, decisions, output, reversal, sheet
from crowlib.project.api import Project
from crowlib.project.live import proposals
from crowlib.project.live.follower import Follower
from crowlib.project.live.pictures import Pictures
from crowlib.project.live.snapshot import Snapshot
from crowlib.project.state import State

WATCH_SECONDS = 1.0  # Between looks for the work of other programs.
SAVING_SECONDS = 1.0  # A sheet that someone saved less long ago may be half written.

log = logging.getLogger(__name__)


class Outdated(CrowError):
    """The project has changed since the caller last saw it, so nothing was done."""


@dataclass(frozen=True)
class Done:
    """A stored decision: the revision after it, its summary, and any class that it made."""

    revision: str
    summary: str
    new_class: int | None


class LiveProject(Project):
    """A project for a screen, used within `running`.

    Reading goes through `snapshot`, and waits for nothing. A decision names the
    ``revision`` at which it was made, and is in the database when its call returns. The
    other images' labels and ``predictions.csv`` follow on another thread. Images go by
    their rows and classes by their numbers.

    Attributes
    ----------
    problem : why the labels or the sheet cannot follow at present, if they cannot
    """

    snapshot: Snapshot
    problem: str | None = None
    _follower: Follower
    _published: tuple[State, object] | None = None  # The sheet's state and time.

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep up with every change until the block ends, and then finish the sheet."""
        require_writable(
            self.folder,
            "Decisions are stored there, so copy it to a folder of your own.",
        )
        with self._reading() as history:
            if not history.state.encoded:
                with self._changing():
                    pass
            self._open_edition()
        self._follower = Follower(self._follow, WATCH_SECONDS)
        self._follower.start()
        try:
            yield
        finally:
            self._follower.stop()
            self._follow()
            if self.problem:
                log.warning("%s is out of date: %s", output.PREDICTIONS, self.problem)

    @property
    def busy(self) -> bool:
        """Whether the labels or the sheet are behind the decisions."""
        written = self._published and self._published[0] is self.snapshot.state
        return not (written or self.problem)

    def questions(self, n: int, skipped: Sequence[int]) -> list[proposals.Question]:
        snapshot, labeller = self._settled(), self._history.labeller
        return proposals.questions(snapshot, labeller, n, snapshot.rows(skipped))

    def choices(self, image: int) -> list[int]:
        """List an image's class, and the next likeliest."""
        snapshot, labeller = self._settled(), self._history.labeller
        return proposals.choices(snapshot, labeller, snapshot.rows([image]))[0]

    def find(self, text: str, n: int) -> list[int]:
        """Return the images that best fit a description."""
        paths, rows = self.search(text, n=n), self.snapshot.state.rows
        return [rows[path] for path in paths if path in rows]

    def confirm(self, revision: str, images: Sequence[int], to: int | str) -> Done:
        """Give images a class: by its number, or by a name that may be new."""

        def decide(now: Snapshot) -> Change:
            rows = now.rows(images)
            if isinstance(to, str):
                return decisions.confirm_as(now.state, rows, to)
            return decisions.confirm(
                now.state, rows, np.full(len(rows), now.number(to))
            )

        return self._decide(revision, decide)

    def confirm_each(
        self, revision: str, images: Sequence[int], shown: Sequence[int]
    ) -> Done:
        """Confirm the class that each image was shown with, whatever it has by now."""

        def decide(now: Snapshot) -> Change:
            class_of = dict(zip(images, map(now.number, shown), strict=True))
            classes = np.array([*class_of.values()])
            return decisions.confirm(now.state, now.rows([*class_of]), classes)

        return self._decide(revision, decide)

    def name_class(self, revision: str, number: int, name: str) -> Done:
        return self._decide(
            revision,
            lambda now: decisions.rename(
                now.state, now.belief, _name(now, number), name
            ),
        )

    def merge_classes(self, revision: str, kept: int, other: int) -> Done:
        def decide(now: Snapshot) -> Change:
            into, name = _two_names(now, kept, other)
            return decisions.merge(now.state, now.belief, [name], into)

        return self._decide(revision, decide)

    def keep_apart(self, revision: str, first: int, second: int) -> Done:
        def decide(now: Snapshot) -> Change:
            numbers = map(now.state.number, _two_names(now, first, second))
            return decisions.keep_apart(now.state, *numbers)

        return self._decide(revision, decide)

    def split_class(self, revision: str, number: int) -> Done:
        return self._decide(
            revision,
            lambda now: decisions.split(
                now.state, self._history.belief, _name(now, number)
            ),
        )

    def draw(self, revision: str, n: int) -> Done:
        """Draw a random sample to check, or enlarge one that is current."""
        return self._decide(
            revision,
            lambda now: audit.draw(now.state, self._history.belief.labels, n, None),
        )

    def undo_last(self, revision: str) -> Done:
        with self._lock:
            with self._history.appending() as journal:
                self._at(revision)
                summary = self._history.undo(journal)
            self._show()
            return Done(self.snapshot.revision, summary, None)

    def undo_step(self, revision: str, number: int) -> Done:
        """Reverse one earlier change, and keep the later ones."""

        def decide(now: Snapshot) -> Change:
            if number not in reversal.reversible(now.changes):
                raise CrowError("this step cannot be undone by itself")
            before = self._history.state_before(number)
            return reversal.reverse(now.changes, number, before, now.state)

        return self._decide(revision, decide)

    def _decide(self, revision: str, decide: Callable[[Snapshot], Change]) -> Done:
        with self._lock:
            with self._history.appending() as journal:
                now = self._at(revision)
                self._history.add(journal, change := decide(now))
            self._show()
            new = (n for n in change.classes if n >= len(now.state.classes))
            return Done(self.snapshot.revision, change.summary, next(new, None))

    def _at(self, revision: str) -> Snapshot:
        self._show()
        if self.snapshot.revision != revision:
            raise Outdated("the project has been changed elsewhere")
        return self.snapshot

    def _show(self) -> None:
        """Bring the snapshot up to the history. The caller holds the lock."""
        history = self._history
        if history.state is self.snapshot.state:
            return
        if history.edition == self.snapshot.edition:
            self.snapshot = self.snapshot.followed_by(history)
        else:
            self._open_edition()
        self._follower.wake()

    def _open_edition(self) -> None:
        cache = cache_folder(self._cache) / "thumbnails"
        pictures = Pictures(self._history.state, self.folder, cache)
        self.snapshot = Snapshot.of(self._history, pictures)

    def _settled(self) -> Snapshot:
        """Return the present snapshot with its final labels. Decisions go on meanwhile."""
        if (rough := self.snapshot).settled:
            return rough
        settled = rough.settled_by(self._history.labeller.belief(rough.state))
        with self._lock:
            if self.snapshot is rough:
                self.snapshot = settled
        return settled

    def _follow(self) -> None:
        try:
            with self._lock:
                self._history.load()
                self._show()
            self._write_sheet(self._settled())
            self.problem = None
        except (CrowError, OSError, MemoryError) as error:
            self.problem = str(error) or "out of memory"

    def _write_sheet(self, snapshot: Snapshot) -> None:
        """Bring ``predictions.csv`` up to date, after taking in any edits that it holds."""
        state, saved = snapshot.state, self._sheet_time()
        if (
            self._published
            and self._published[0] is state
            and self._published[1] == saved
        ):
            return
        blocks = []
        for block in sheet.render_blocks(state, snapshot.belief):
            if self.snapshot.state is not state:
                return  # The next run writes a newer one.
            blocks.append(block)
        with self._lock:
            if self._history.publish(state, b"".join(blocks)):
                self._published = state, self._sheet_time()
            elif self._history.state is state and self._sheet_is_whole():
                self._history.refresh()
            self._show()

    def _sheet_is_whole(self) -> bool:
        return abs(time.time() - self._sheet_time()) > SAVING_SECONDS

    def _sheet_time(self) -> float:
        with suppress(FileNotFoundError):
            return (self.folder / output.PREDICTIONS).stat().st_mtime
        return 0


def _name(now: Snapshot, number: int) -> str:
    if number == NO_CLASS:
        raise CrowError("the images that are set aside are not a class")
    return now.state.classes[now.number(number)].name


def _two_names(now: Snapshot, first: int, second: int) -> tuple[str, str]:
    if now.number(first) == now.number(second):
        raise CrowError("these two are one class already")
    return _name(now, first), _name(now, second)
