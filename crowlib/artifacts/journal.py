"""A project's SQLite file: the list of its changes, and of what it has exported.

A change is one row of ``changes``, with its arrays in ``arrays``. Rows are only added, or
removed from the end by an undo. SQLite does not notice damage inside a value, so each
change has a checksum, which also covers that of the change before it.
"""

import errno
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from crowlib import __version__
from crowlib.core.errors import CrowError

APPLICATION = int.from_bytes(b"crow")
FORMAT_VERSION = 1
WAIT_SECONDS = 10
PART_BYTES = 2**26  # SQLite limits a value to 1 GB.
SCHEMA = (
    "CREATE TABLE changes (number INTEGER PRIMARY KEY, time TEXT, crow_version TEXT,"
    " body TEXT NOT NULL, checksum TEXT NOT NULL)",
    "CREATE TABLE arrays (change INTEGER, part INTEGER, data BLOB NOT NULL,"
    " PRIMARY KEY (change, part))",
    "CREATE TABLE exports (folder BLOB PRIMARY KEY, body TEXT NOT NULL)",
    "CREATE TABLE head (checksum TEXT NOT NULL)",
    "INSERT INTO head VALUES ('')",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
Tree = Mapping[str, Any]  # Nested dictionaries of JSON values and arrays.


@contextmanager
def opening(path: Path, *, write: bool = False) -> Iterator["Journal"]:
    """Open the file in a transaction, which is dropped unless it is committed.

    A writer creates a missing file, and keeps all others out until the block ends, even
    after a commit.
    """
    address = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'rw'}"
    try:
        with closing(
            sqlite3.connect(address, WAIT_SECONDS, uri=True, isolation_level=None)
        ) as connection:
            connection.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
            if write:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            yield Journal(path, connection, write)
    except sqlite3.Error as error:
        raise _explained(path, error) from error


class Journal:
    """An open project file."""

    def __init__(self, path: Path, connection: sqlite3.Connection, write: bool) -> None:
        self._path, self._run = path, connection.execute
        version = self._value("PRAGMA user_version")
        self._empty = not (version or self._value("SELECT count(*) FROM sqlite_master"))
        if self._empty:  # As a kill during the first change leaves it.
            for statement in SCHEMA if write else ():
                self._run(statement)
            self._empty = not write
        elif version > FORMAT_VERSION:
            raise CrowError(
                f"{path} has format version {version}, from a newer crow; this one "
                f"reads up to version {FORMAT_VERSION}. Upgrade crow."
            )
        elif self._value("PRAGMA application_id") != APPLICATION:
            raise CrowError(f"{path} is a database that crow did not write")

    def checksums(self) -> list[str]:
        """Identify each change, from the first on."""
        if self._empty:
            return []
        found = [
            c for (c,) in self._run("SELECT checksum FROM changes ORDER BY number")
        ]
        if self._value("SELECT checksum FROM head") != "".join(found[-1:]):
            raise _damaged(self._path, "its last change is missing")
        return found

    def read(self, number: int) -> Tree:
        """Read and verify a change. They are numbered from 0."""
        query = "SELECT body, checksum FROM changes WHERE number = ?"
        body, checksum = self._run(query, [number]).fetchone() or ("", "")
        query = "SELECT CAST(data AS BLOB) FROM arrays WHERE change = ? ORDER BY part"
        data = bytearray()
        for (part,) in self._run(query, [number]):
            data += part or b""
        if checksum != self._checksum(number, str(body), data):
            raise _damaged(self._path, f"change {number} fails its checksum")

        def restored(node: dict[str, Any]) -> Any:
            if "@array" not in node:
                return node
            dtype, shape, start = node["@array"]
            return np.frombuffer(data, dtype, int(np.prod(shape)), start).reshape(shape)

        return json.loads(body, object_hook=restored)

    def append(self, tree: Tree) -> str:
        """Add a change, and return its checksum."""
        data = bytearray()

        def stored(array: Any) -> Any:
            if isinstance(array, np.generic):
                return array.item()
            data.extend(bytes(-len(data) % 64))  # NumPy is slow on unaligned arrays.
            place = array.dtype.str, array.shape, len(data)
            data.extend(array.tobytes())
            return {"@array": place}

        body = json.dumps(tree, default=stored)
        number = self._value("SELECT count(*) FROM changes")
        checksum = self._checksum(number, body, data)
        time = datetime.now(UTC).isoformat(timespec="seconds")
        row = number, time, __version__, body, checksum
        self._run("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", row)
        for start in range(0, len(data), PART_BYTES):
            part = memoryview(data)[start : start + PART_BYTES]
            self._run("INSERT INTO arrays VALUES (?, ?, ?)", (number, start, part))
        self._run("UPDATE head SET checksum = ?", [checksum])
        return checksum

    def truncate(self, length: int) -> None:
        """Keep only the first changes."""
        self._run("DELETE FROM changes WHERE number >= ?", [length])
        self._run("DELETE FROM arrays WHERE change >= ?", [length])
        self._run("UPDATE head SET checksum = ?", [self._before(length)])

    def read_export(self, folder: Path) -> Tree:
        query = "SELECT body FROM exports WHERE folder = ?"
        try:
            return json.loads(self._value(query, os.fsencode(folder)) or "{}")
        except ValueError as error:
            raise _damaged(
                self._path, f"the record of {folder} is unreadable"
            ) from error

    def write_export(self, folder: Path, tree: Tree) -> None:
        row = os.fsencode(folder), json.dumps(tree)
        self._run("INSERT OR REPLACE INTO exports VALUES (?, ?)", row)

    def commit(self) -> None:
        """Store what was done so far, for good."""
        self._run("COMMIT")
        self._run("BEGIN")

    def _value(self, query: str, *parameters: object) -> Any:
        return (self._run(query, parameters).fetchone() or [None])[0]

    def _before(self, number: int) -> str:
        query = "SELECT checksum FROM changes WHERE number = ?"
        return self._value(query, number - 1) or ""

    def _checksum(self, number: int, body: str, data: bytearray) -> str:
        digest = xxhash.xxh3_128(f"{self._before(number)}{body}".encode())
        digest.update(data)
        return digest.hexdigest()


def _damaged(path: Path, fault: object) -> CrowError:
    return CrowError(
        f"{path} is damaged ({fault}). Restore it from a copy, or move it away: crow "
        "then takes the labels from predictions.csv, without their history."
    )


def _explained(path: Path, error: sqlite3.Error) -> Exception:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return CrowError(
            f"{path} is locked by another program; wait for that to finish, or close it"
        )
    if code == sqlite3.SQLITE_FULL:
        return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR):
        return CrowError(
            f"cannot use {path} ({error}); nothing was changed. Its folder must be "
            "writable, on a disk with free space and file locks."
        )
    return _damaged(path, error)
