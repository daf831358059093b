"""Hold an array with a row for each image, so that a batch costs only its own rows."""

from collections.abc import Callable

import numpy as np

from crowlib.core.arrays import Floats
from crowlib.project.store.tables import Texts

ROOM = 0.25  # For later rows. It takes no memory until they are written.


class RowCache:
    """The rows that were last asked for. No array that it has returned is ever altered."""

    def __init__(self, keys: Texts | None = None, rows: Floats | None = None) -> None:
        self._keys = np.zeros(0, object) if keys is None else keys
        self._rows = self._buffer = np.zeros((0, 0), "f4") if rows is None else rows

    def get(
        self, keys: Texts, width: int, fill: Callable[[int, Floats], None]
    ) -> Floats:
        """Return a row for each key: the same array as last time, if the keys are.

        ``fill`` is given the number of the first row that is not held, and writes the rest.
        """
        n, held = len(keys), len(self._keys)
        shared = min(n, held) if self._rows.shape[1] == width else 0
        if keys is not self._keys:
            unlike = np.flatnonzero(keys[:shared] != self._keys[:shared])
            shared = int(unlike[0]) if len(unlike) else shared
        buffer = self._buffer
        if shared < n:
            if not (shared == held > 0 and n <= len(buffer)):
                buffer = np.empty((int(n * (1 + ROOM)), width), np.float32)
                buffer[:shared] = self._rows[:shared] if shared else 0
            fill(shared, buffer[shared:n])
        elif n < held:  # Somebody may still be reading the rows after these.
            buffer = buffer[:n]
        if not shared == held == n:
            self._rows, self._buffer = buffer[:n], buffer
        self._keys = keys
        return self._rows
