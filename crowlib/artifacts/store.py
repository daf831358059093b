"""The store: one array per encoded image, kept outside any job's declared outputs.

A store is a folder of segments. Each segment is written once, under a random name, so
writers need no lock, and an interruption loses only the segment being filled.

A segment is verified before any of its arrays is used. A `Lookup` reads segments when it is
asked. A store in the cache may be pruned at any moment, so it is read through `Held`.
"""

import errno
import logging
import os
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowlib.artifacts import seal
from crowlib.artifacts.files import DamagedArtifact, creating, reading
from crowlib.core.arrays import Bools, Floats, Ints
from crowlib.core.errors import CrowError

Keys = NDArray[np.bytes_]

KEY = np.dtype("S16")
SEGMENT_ROWS = 2048
SEGMENT_BYTES = 128 * 2**20
SEGMENT_SECONDS = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Segment:
    """Where a segment's array lies in its file."""

    path: Path
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def array(self) -> Floats:
        # Unlike h5py, a mapping reads rows in any order and holds no file open after.
        return np.memmap(self.path, self.dtype, "r", self.offset, self.shape)


@dataclass(frozen=True)
class Lookup:
    """For each key that was looked up, its segment (-1 for none) and its row there."""

    segments: list[Segment]
    owners: Ints
    positions: Ints

    @property
    def found(self) -> Bools:
        return self.owners >= 0

    def read(self, rows: Ints) -> Floats:
        """Return the arrays of keys that were found, in any order and with repeats."""
        owners, positions = self.owners[rows], self.positions[rows]
        first = self.segments[0]
        result = np.empty((len(rows), *first.shape[1:]), first.dtype)
        for owner in np.unique(owners):
            array = np.asarray(self.segments[owner].array())
            for row in np.flatnonzero(owners == owner):
                result[row] = array[positions[row]]
        return result


class Held:
    """The arrays of some keys, in memory: those that a store had, and those added since."""

    def __init__(self, folder: Path, keys: Keys, others: Iterable[Path] = ()) -> None:
        """``others`` are further stores to read from. Each is read once."""
        self._folder, self._keys = folder, keys
        self._values: Floats = np.empty((0, 0), np.float32)
        self.found: Bools = np.zeros(len(keys), bool)
        for store in dict.fromkeys([folder, *others]):
            self._read(store, np.flatnonzero(~self.found))

    def _read(self, folder: Path, wanted: Ints) -> None:
        lookup = look_up(folder, self._keys[wanted])
        order = np.argsort(lookup.owners, kind="stable")
        starts = np.searchsorted(lookup.owners[order], range(len(lookup.segments)))
        for segment, rows in zip(
            lookup.segments, np.split(order, starts)[1:], strict=True
        ):
            with suppress(FileNotFoundError):  # It has just been pruned.
                self._keep(wanted[rows], segment.array()[lookup.positions[rows]])

    def add(
        self, batches: Iterable[tuple[Ints, Floats]], origin: Mapping[str, Any]
    ) -> int:
        """Hold and store batches of arrays, each given with its rows. Count them."""
        return append(self._folder, (self._keep(*batch) for batch in batches), origin)

    def read(self, rows: Ints) -> Floats:
        """Return the arrays of rows that were found. All of them come without a copy."""
        everything = np.array_equal(rows, np.arange(len(self._values)))
        return self._values if everything else self._values[rows]

    def _keep(self, rows: Ints, values: Floats) -> tuple[Keys, Floats]:
        if not len(self._values):
            self._values = np.empty((len(self._keys), *values.shape[1:]), values.dtype)
        self._values[rows], self.found[rows] = values, True
        return self._keys[rows], values


def look_up(folder: Path, keys: Keys) -> Lookup:
    """Find keys in a store. A damaged segment is removed, to be encoded again."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    owners, positions = np.full((2, len(distinct)), -1)
    segments: list[Segment] = []

    def wanted(held: Keys) -> tuple[Ints, Ints]:
        places = np.searchsorted(distinct, held).clip(max=len(distinct) - 1)
        new = np.flatnonzero((distinct[places] == held) & (owners[places] < 0))
        return places[new], new

    for path in segment_files(folder):
        if (owners >= 0).all():
            break
        if not os.access(path, os.R_OK):
            continue  # Another user's, from images that we may not see.
        try:
            if not len(wanted(_listed_keys(path))[0]):
                continue
            segment, held = _open_segment(path)
        except (DamagedArtifact, FileNotFoundError) as error:
            if path.exists():  # Otherwise it has just been pruned.
                log.warning("%s; its images will be encoded again", error)
                path.unlink(missing_ok=True)
            continue
        places, new = wanted(held)
        if len(new):
            owners[places], positions[places] = len(segments), new
            segments.append(segment)
            with suppress(OSError):  # The store may be read-only.
                os.utime(path)  # Pruning spares what was used lately.
    return Lookup(segments, owners[inverse], positions[inverse])


def segment_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.h5") if not path.name.startswith("."))


def _listed_keys(path: Path) -> Keys:
    """Read a segment's keys, unchecked, from where its seal says that they lie.

    That spares reading the whole of a segment that holds nothing of interest.
    """
    try:
        with path.open("rb") as file:
            start, count = seal.read_notes(file)["keys"]
            file.seek(start)
            data = file.read(min(count * KEY.itemsize, path.stat().st_size))
        return np.frombuffer(data, KEY, count)
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise DamagedArtifact(path, "is damaged or outdated") from error
    except OSError as error:
        if error.errno == errno.EINVAL:  # That is a seek to a damaged offset.
            raise DamagedArtifact(path, "is damaged") from error
        raise CrowError(f"cannot read {path}: {error.strerror}") from error


def _open_segment(path: Path) -> tuple[Segment, Keys]:
    with reading(path, "segment") as file:
        values, keys = file["values"], file["keys"][()]
        if keys.dtype != KEY or keys.shape != values.shape[:1]:
            raise DamagedArtifact(path, "is damaged")
        place = values.id.get_offset(), values.shape, values.dtype
        return Segment(path, *place), keys


def append(
    folder: Path, batches: Iterable[tuple[Keys, Floats]], origin: Mapping[str, Any]
) -> int:
    """Add batches of arrays to a store as they arrive, and count them."""
    waiting: list[tuple[Keys, Floats]] = []
    total = n_rows = 0
    saved_at = time.monotonic()
    try:
        for keys, values in batches:
            waiting.append((keys, values))
            total, n_rows = total + len(keys), n_rows + len(keys)
            full = n_rows >= min(SEGMENT_ROWS, SEGMENT_BYTES // values[0].nbytes)
            if full or time.monotonic() - saved_at > SEGMENT_SECONDS:
                ready, waiting, n_rows = waiting, [], 0
                _write_segment(folder, ready, origin)
                saved_at = time.monotonic()
    finally:  # Keep finished work after an error or Ctrl-C, too.
        if waiting:
            _write_segment(folder, waiting, origin)
    return total


def _write_segment(
    folder: Path, batches: list[tuple[Keys, Floats]], origin: Mapping[str, Any]
) -> None:
    # Names sort by age, so a key that two writers added keeps its first value.
    path = folder / f"{time.time_ns():020d}-{secrets.token_hex(4)}.h5"
    notes: dict[str, Any] = {}
    with creating(path, "segment", origin, notes) as file:
        file["keys"] = np.concatenate([keys for keys, _ in batches], dtype=KEY)
        notes["keys"] = file["keys"].id.get_offset(), len(file["keys"])
        file["values"] = np.concatenate([values for _, values in batches])
