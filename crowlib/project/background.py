"""Do a job on another thread, again and again."""

import threading
from collections.abc import Callable

WATCH_SECONDS = 1.0  # Between looks for the work of other programs.
PAUSE_SECONDS = 0.15  # For a screen to show a decision, before learning begins.


class Worker:
    """Runs a job soon after it is woken, and otherwise every `WATCH_SECONDS`."""

    def __init__(self, job: Callable[[], None]) -> None:
        self._job = job
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="crow", daemon=True)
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
            self._woken.wait(WATCH_SECONDS)
            if not self._stopped.wait(PAUSE_SECONDS):
                self._woken.clear()
                self._job()
