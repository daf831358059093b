"""`LiveProject`: a `Project` that stores a decision at once, and learns from it later."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from crowlib.artifacts.changes import Change
from crowlib.core.atomic import require_writable
from crowlib.core.errors import CrowError
from crowlib.features.embedder import cache_folder
from crowlib.methods.learning.posterior import NO_CLASS
from crowlib.project import audit, decisions, output, reversal
from crowlib.project.api import Project
from crowlib.project.live import proposals
from crowlib.project.live.follower import Follower
from crowlib.project.live.pictures import Pictures
from crowlib.project.live.publisher import Publisher
from crowlib.project.live.snapshot import Snapshot

WATCH_SECONDS = 1.0  # Between looks for the work of other programs.
PAUSE_SECONDS = 0.15  # For the screen to show a decision, before learning begins.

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
    """

    snapshot: Snapshot
    _follower: Follower
    _publisher: Publisher
    _failure: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep up with every change until the block ends, and then finish the sheet."""
        require_writable(
            self.folder,
            "Decisions are stored there, so copy it to a folder of your own.",
        )
        self._publisher = Publisher(self._history, self._lock)
        with self._reading() as history:
            self._open_edition()
            self._publisher.written = history.state
        self._follower = Follower(self._follow, WATCH_SECONDS, PAUSE_SECONDS)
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
        return not (self._publisher.written is self.snapshot.state or self.problem)

    @property
    def problem(self) -> str | None:
        """Why the labels or the sheet cannot follow at present, if they cannot."""
        return self._failure or self._publisher.problem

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
        self._ensure_encoded()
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
            now = self._settled()
            state = now.state
            self._publisher.update(
                state, now.belief, lambda: self.snapshot.state is state
            )
            self._failure = None
        except Exception as error:  # The thread lives on, and the screen says why.
            self._failure = str(error) or type(error).__name__


def _name(now: Snapshot, number: int) -> str:
    if number == NO_CLASS:
        raise CrowError("the images that are set aside are not a class")
    return now.state.classes[now.number(number)].name


def _two_names(now: Snapshot, first: int, second: int) -> tuple[str, str]:
    if now.number(first) == now.number(second):
        raise CrowError("these two are one class already")
    return _name(now, first), _name(now, second)
