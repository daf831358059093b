"""``project.db`` as SQLite sees it: transactions, the schema, and rows in and out."""

import errno
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.core.arrays import row_blocks
from crowlib.core.errors import CrowError
from crowlib.core.privacy import create
from crowlib.project.store.changes import differing
from crowlib.project.store.state import EMPTY, TABLES, Tables
from crowlib.project.store.tables import Table

APPLICATION = int.from_bytes(b"crow")
FORMAT_VERSION = 2
WAIT_SECONDS = 10
PAGE_BYTES = 16_384  # The usual 4,096 would hold a single row of 768 features.
CACHE_KIB = 128_000  # It holds the index of the blobs, which is read all over.
BLOCK_ROWS = 512
SQL_TYPES = {object: "TEXT", np.int64: "INTEGER", float: "REAL", bool: "INTEGER"}
OTHER_TABLES = (
    "CREATE TABLE blobs (checksum TEXT PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE exports (absolute BLOB PRIMARY KEY, relative BLOB, record TEXT)",
    "CREATE TABLE sides (digest TEXT, split TEXT, side TEXT, PRIMARY KEY (digest, split))",
    "CREATE TABLE trained (digest TEXT PRIMARY KEY, features TEXT NOT NULL)",
    "CREATE TABLE copies (digest TEXT, other TEXT, PRIMARY KEY (digest, other))",
    # SQLite does not notice damage inside a value, so this covers all of `Tables`.
    "CREATE TABLE seal (checksum TEXT NOT NULL)",
    """CREATE VIEW labels AS
    WITH RECURSIVE now (id, name) AS (
        SELECT id, nullif(name, '') FROM classes WHERE merged_into < 0
        UNION ALL
        SELECT classes.id, now.name FROM classes JOIN now ON merged_into = now.id
    )
    SELECT path, now.name AS label, answer != -1 AS confirmed, confidence, novelty, batch
    FROM images JOIN assignments USING (id) JOIN now ON now.id = assignments.label
    ORDER BY images.id""",
)


class Database:
    """A project's SQLite file, or a copy of it in memory after `detach`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._memory: sqlite3.Connection | None = None

    @property
    def exists(self) -> bool:
        return bool(self._memory) or self.path.exists()

    @property
    def is_detached(self) -> bool:
        return bool(self._memory)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Begin a transaction, which is dropped unless it is committed.

        A writer keeps all others out until the block ends, even after its commit.
        """
        if not self.exists:
            raise CrowError(f"{self.path} is gone; nothing was changed")
        try:
            with ExitStack() as stack:
                sql = self._memory or stack.enter_context(closing(self._connect()))
                stack.callback(sql.rollback)
                sql.execute(f"PRAGMA page_size = {PAGE_BYTES}")  # Of a new file only.
                sql.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
                sql.execute("BEGIN EXCLUSIVE" if write else "BEGIN")
                if write:
                    sql.execute("PRAGMA locking_mode = EXCLUSIVE")
                yield sql
        except sqlite3.Error as error:
            raise _explained(self.path, error) from error

    def create(self) -> None:
        """Make an empty file if there is none. SQLite would choose its mode itself."""
        if not self.exists:
            with suppress(FileExistsError):  # Another process has just made it.
                create(self.path)

    def require_locks(self) -> None:
        """Fail now if a step could not be stored later. An empty file stays empty."""
        with self.transaction(write=True):
            pass

    def detach(self) -> None:
        """Go on with a copy in memory, and leave the file as it is."""
        if self._memory:
            return
        memory = sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False
        )
        if self.path.exists():
            with self.transaction() as sql:
                sql.backup(memory)
        self._memory = memory

    def _connect(self) -> sqlite3.Connection:
        # SQLite wants the server of a Windows share in the path, and not as a host.
        place = re.sub("^file://(?!/)", "file:////", self.path.absolute().as_uri())
        address = f"{place}?mode=rw"  # Or read-only, if it is.
        return sqlite3.connect(address, WAIT_SECONDS, uri=True, isolation_level=None)


def value(sql: sqlite3.Connection, query: str, *parameters: object) -> Any:
    """Return the first cell of a query's result, or None."""
    return (sql.execute(query, parameters).fetchone() or [None])[0]


def format_of(sql: sqlite3.Connection, path: Path) -> int:
    """Return a file's format version, or 0 if nothing was ever committed to it."""
    version = value(sql, "PRAGMA user_version")
    if not (version or value(sql, "SELECT count(*) FROM sqlite_master")):
        return 0
    if value(sql, "PRAGMA application_id") != APPLICATION:
        raise CrowError(f"{path} is a database that crow did not write")
    if version > FORMAT_VERSION:
        raise CrowError(
            f"{path} has format version {version}, from a newer crow; this one "
            f"reads up to version {FORMAT_VERSION}. Upgrade crow."
        )
    return version


def create_tables(sql: sqlite3.Connection) -> None:
    for name, kind in TABLES.items():
        columns = (f'"{c}" {SQL_TYPES[t]} NOT NULL' for c, t in kind.dtypes().items())
        sql.execute(
            f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {', '.join(columns)})"
        )
    for statement in OTHER_TABLES:
        sql.execute(statement)
    sql.execute("INSERT INTO seal VALUES (?)", [EMPTY.checksum])
    sql.execute(f"PRAGMA application_id = {APPLICATION}")
    sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def stored_checksum(sql: sqlite3.Connection) -> str:
    return value(sql, "SELECT checksum FROM seal")


def read_tables(sql: sqlite3.Connection, path: Path) -> Tables:
    """Read and verify all the tables."""
    try:
        tables: Any = {
            name: _read_table(sql, name, kind) for name, kind in TABLES.items()
        }
    except (TypeError, ValueError) as error:
        raise damaged(path, error) from error
    if (found := Tables(**tables)).checksum != stored_checksum(sql):
        raise damaged(path, "its tables fail their checksum")
    return found


def _read_table(sql: sqlite3.Connection, name: str, kind: type[Table]) -> Table:
    table, end = kind.of(value(sql, f"SELECT count(*) FROM {name}")), 0
    names = ", ".join(f'"{column}"' for column in table.columns)
    cursor = sql.execute(f"SELECT {names} FROM {name} ORDER BY id")
    while rows := cursor.fetchmany(BLOCK_ROWS):
        start, end = end, end + len(rows)
        columns = zip(*rows, strict=True)
        for array, cells in zip(table.columns.values(), columns, strict=True):
            is_raw = array.dtype == object and set(map(type, cells)) != {str}
            array[start:end] = [*map(_from_sql, cells)] if is_raw else cells
    return table


def write_tables(sql: sqlite3.Connection, old: Tables, new: Tables) -> None:
    """Write the rows in which the new tables differ from those that are stored."""
    for name in TABLES:
        if (before := getattr(old, name)) is (table := getattr(new, name)):
            continue
        changed = np.zeros(len(table), bool)
        for column, array in table.columns.items():
            changed[differing(getattr(before, column), array)] = True
        sql.execute(f"DELETE FROM {name} WHERE id >= ?", [len(table)])
        rows = np.flatnonzero(changed)
        for block in row_blocks(len(rows)):
            columns = [
                map(_to_sql, array) if array.dtype == object else array.tolist()
                for array in table.take(rows[block]).columns.values()
            ]
            sql.executemany(
                f"INSERT OR REPLACE INTO {name} VALUES (?{', ?' * len(columns)})",
                zip(rows[block].tolist(), *columns, strict=True),
            )
    sql.execute("UPDATE seal SET checksum = ?", [new.checksum])


def _to_sql(text: str) -> str | bytes:
    """A file's name need not be UTF-8. SQLite then gets its bytes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogateescape")
    return str(text)


def _from_sql(cell: str | bytes) -> str:
    return cell if isinstance(cell, str) else cell.decode(errors="surrogateescape")


def damaged(path: Path, fault: object) -> CrowError:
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
    unusable = "READONLY", "CANTOPEN", "IOERR", "PERM", "PROTOCOL"
    if code in (getattr(sqlite3, f"SQLITE_{name}") for name in unusable):
        return CrowError(
            f"cannot use {path} ({error}); nothing was changed. Its folder must be "
            "writable, on a disk with free space and file locks."
        )
    return damaged(path, error)
