"""Do a job behind the scenes, again and again."""

import threading
from collections.abc import Callable


class Follower:
    """Runs a job on a thread of its own: when woken, and otherwise every ``period``."""

    def __init__(self, job: Callable[[], None], period: float) -> None:
        self._job, self._period = job, period
        self._woken, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Wait for the present run of the job, and start no other."""
        self._stopping = True
        self._woken.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping:
            self._woken.clear()
            self._job()
            self._woken.wait(0 if self._stopping else self._period)
