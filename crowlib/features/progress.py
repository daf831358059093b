"""Let one thread watch, and stop, the encoding that another is doing."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


class Stopped(Exception):
    """The work was asked to stop. What had been encoded is in the cache."""


@dataclass
class Progress:
    """How far a job has come, which may encode several lists in turn.

    Attributes
    ----------
    total, done : its images, once those are known, and how many it is through with
    encoders : the backbones that it has loaded, so that it loads each only once
    """

    stop: threading.Event
    total: int = 0
    done: int = 0
    encoders: dict[str, Any] = field(default_factory=dict)
    _encoded: int = 0
    _began: float = 0

    def advance(self, n_images: int = 0) -> None:
        """Count images that have been encoded, or raise `Stopped`."""
        if self.stop.is_set():
            raise Stopped
        self.done += n_images
        if self._began:
            self._encoded += n_images
        elif n_images:  # Loading the backbone says nothing of the pace.
            self._began = time.monotonic()

    @property
    def seconds_left(self) -> float | None:
        if not self._encoded:
            return None
        pace = (time.monotonic() - self._began) / self._encoded
        return pace * max(self.total - self.done, 0)


_watched = ContextVar[Progress | None]("watched", default=None)


@contextmanager
def reporting_to(progress: Progress) -> Iterator[None]:
    """Have this thread's encoding report there, and not draw a bar in the terminal."""
    before = _watched.set(progress)
    try:
        yield
    finally:
        _watched.reset(before)


def watched() -> Progress | None:
    return _watched.get()
