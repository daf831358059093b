"""Keep ``predictions.csv`` up to date from another thread, without holding up others."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from crowlib.core.errors import CrowError
from crowlib.methods.learning.learner import Belief
from crowlib.project import output, sheet
from crowlib.project.history import History
from crowlib.project.state import State

SAVING_SECONDS = 1  # A sheet that someone saved less long ago may be half written.
RETRY_SECONDS = 15  # After a failure, unless the sheet changes sooner.


class Publisher:
    """Writes the sheet of a history, after taking in any edits that it holds.

    Attributes
    ----------
    written : the state that the sheet last showed
    problem : why the last attempt failed, if it did
    """

    def __init__(self, history: History, lock: AbstractContextManager[object]) -> None:
        self._history, self._lock = history, lock
        self._seen, self._retry_at = self._saved_at(), 0.0
        self.written: State | None = None
        self.problem: str | None = None

    def update(self, state: State, belief: Belief, wanted: Callable[[], bool]) -> None:
        """Write a state's sheet, and give up as soon as it is no longer ``wanted``."""
        resting = time.monotonic() < self._retry_at
        if self._saved_at() == self._seen and (resting or self.written is state):
            return
        blocks = []
        for block in sheet.render_blocks(state, belief):
            if not wanted():
                return
            blocks.append(block)
        try:
            with self._lock:
                self._write(state, b"".join(blocks))
            self.problem, self._retry_at = None, 0
        except (CrowError, OSError) as error:
            self.written, self.problem, self._seen = None, str(error), self._saved_at()
            self._retry_at = time.monotonic() + RETRY_SECONDS

    def _write(self, state: State, text: bytes) -> None:
        if self._history.publish(state, text):
            self.written, self._seen = state, self._saved_at()
        elif self._history.state is state and self._is_whole():
            self._history.refresh()  # Someone else has saved the sheet.

    def _is_whole(self) -> bool:
        return abs(time.time() - self._saved_at()) > SAVING_SECONDS

    def _saved_at(self) -> float:
        with suppress(OSError):
            return (self._history.folder / output.PREDICTIONS).stat().st_mtime
        return 0
