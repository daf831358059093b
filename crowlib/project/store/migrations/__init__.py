"""Convert what earlier releases stored, once. No other code knows their projects.

Each function takes a project from one format version to the present one, in a transaction.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from crowlib.core.atomic import replacing
from crowlib.core.privacy import readers_by_mode, visible_to
from crowlib.project.store import folder
from crowlib.project.store.database import FORMAT_VERSION, format_of
from crowlib.project.store.migrations import format_0, format_1
from crowlib.project.store.store import Store

MIGRATIONS: dict[int, Callable[[Store, sqlite3.Connection, Path], None]] = {
    0: format_0.convert,
    1: format_1.convert,
}


def is_project(store: Store, project: Path) -> bool:
    """Tell whether a folder holds the results of any release."""
    if store.database.exists:
        with store.database.transaction() as sql:
            if format_of(sql, store.database.path):
                return True
    return folder.has_model(project)


def upgrade(store: Store, project: Path, *, read_only: bool) -> bool:
    """Bring a project to the present format, and say whether it was not in it yet.

    The old database is kept as a copy. A read-only project is converted in memory.
    """
    database, version = store.database, 0
    if database.exists:
        with database.transaction() as sql:
            version = format_of(sql, database.path)
            if 0 < version < FORMAT_VERSION and not read_only:
                _keep_copy(sql, database.path, f"project.format-{version}.db")
    if version == FORMAT_VERSION:
        return False
    if not version:
        folder.open_model(project)  # Leave no database in a stranger's folder.
    if read_only:
        database.detach()
    with visible_to(readers_by_mode(project / folder.MODEL)):
        database.create()
    with database.transaction(write=True) as sql:
        if (version := format_of(sql, database.path)) == FORMAT_VERSION:
            return False  # Another process was quicker.
        MIGRATIONS[version](store, sql, project)
    return True


def _keep_copy(sql: sqlite3.Connection, path: Path, name: str) -> None:
    with (
        visible_to(readers_by_mode(path)),
        replacing(path.with_name(name)) as temporary,
        closing(sqlite3.connect(temporary)) as copy,
    ):
        sql.backup(copy)
