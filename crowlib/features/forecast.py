"""Say how long encoding will take, from the pace of its first seconds."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from crowlib.artifacts.store import Keys
from crowlib.core.arrays import Floats
from crowlib.core.wording import counted, roughly

TRIAL_SECONDS = 4

log = logging.getLogger(__name__)


class Forecast:
    """Logs one estimate for ``n_images``, which may be encoded in several goes."""

    def __init__(
        self, n_images: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._n_images, self._clock = n_images, clock
        self._n_timed, self._seconds = 0, 0.0
        self._told = False

    def watch(
        self, batches: Iterable[tuple[Keys, Floats]]
    ) -> Iterator[tuple[Keys, Floats]]:
        """Time all batches but the first, whose wait includes loading the backbone."""
        last = None
        for keys, values in batches:
            now = self._clock()
            if last is not None and not self._told:
                self._n_timed += len(keys)
                self._seconds += now - last
                if (
                    self._seconds >= TRIAL_SECONDS
                    or 2 * self._n_timed >= self._n_images
                ):
                    self._tell()
            last = now
            yield keys, values

    def _tell(self) -> None:
        from tqdm import tqdm

        self._told = True
        seconds = self._seconds / self._n_timed * self._n_images
        with tqdm.external_write_mode(sys.stderr):  # Above the progress bar.
            images = counted(self._n_images, "new image")
            log.info("Encoding %s should take %s.", images, roughly(seconds))
