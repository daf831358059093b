"""Do a job behind the scenes, again and again."""

import threading
from collections.abc import Callable


class Follower:
    """Runs a job on a thread of its own: soon after it is woken, or else every ``period``.

    It first lets ``pause`` seconds pass, in which whoever woke it has the machine.
    """

    def __init__(self, job: Callable[[], None], period: float, pause: float) -> None:
        self._job, self._period, self._pause = job, period, pause
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="follower", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Wait for the present run of the job, and start no other."""
        self._stopped.set()
        self._woken.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._woken.wait(self._period)
            if not self._stopped.wait(self._pause):
                self._woken.clear()
                self._job()
