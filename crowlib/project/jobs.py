"""Long jobs that run one after another beside a review, such as encoding more images."""

import logging
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from crowlib.features.progress import Progress, Stopped, reporting_to

NICENESS = 5  # So that the app and the browser come first.

Job = Callable[[Progress], str]  # It returns a sentence on what it did.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """The job that is running, or else the last one.

    Attributes
    ----------
    number : counts the jobs
    what : a phrase such as "Encoding"
    done, total : its images. Both are 0 until it has listed them.
    outcome : what it did or why it ``failed``; None while it runs
    """

    number: int
    what: str
    done: int = 0
    total: int = 0
    seconds_left: float | None = None
    outcome: str | None = None
    failed: bool = False


class Jobs:
    def __init__(self) -> None:
        self._queue = SimpleQueue[tuple[str, Job] | None]()
        self._stop, self._last = threading.Event(), Work(0, "", outcome="")
        self._progress = Progress(self._stop)
        self._thread = threading.Thread(target=self._run, name="crow jobs", daemon=True)
        self._thread.start()

    def submit(self, what: str, job: Job) -> None:
        self._queue.put((what, job))

    @property
    def work(self) -> Work | None:
        last, now = self._last, self._progress
        if last.outcome is not None:
            return last if last.number else None
        return Work(last.number, last.what, now.done, now.total, now.seconds_left)

    def stop(self) -> None:
        """End the present job at its next image, and start no other."""
        self._stop.set()
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        if sys.platform == "linux":  # There it is the thread's own, and its children's.
            os.nice(NICENESS)
        while (entry := self._queue.get()) and not self._stop.is_set():
            (what, job), number = entry, self._last.number + 1
            self._progress, self._last = Progress(self._stop), Work(number, what)
            try:
                with reporting_to(self._progress):
                    outcome, failed = job(self._progress), False
            except Stopped:
                return
            except Exception as error:  # The review goes on, and the screen says why.
                cause = str(error) or type(error).__name__
                outcome, failed = f"{what} failed: {cause}", True
            self._progress = Progress(self._stop)  # This frees the backbone.
            self._last = Work(number, what, outcome=outcome, failed=failed)
            if outcome:
                log.log(logging.ERROR if failed else logging.INFO, "%s", outcome)
