"""The schema of ``project.db``, read from a new database."""

import sqlite3
from contextlib import closing

import markup

from crowlib.project.store.database import FORMAT_VERSION, create_tables
from crowlib.project.store.state import TABLES


def schema() -> None:
    print(f"This is format {FORMAT_VERSION}, the number in `PRAGMA user_version`.\n")
    with closing(sqlite3.connect(":memory:")) as sql:
        create_tables(sql)
        query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        rows = [
            [f"`{name}`", _columns(sql, name), _purpose(name)]
            for (name,) in sql.execute(query).fetchall()
        ]
    markup.table(["Table or view", "Columns", "Contents"], rows)


def _columns(sql: sqlite3.Connection, table: str) -> str:
    columns = sql.execute("SELECT name, type FROM pragma_table_info(?)", [table])
    return ", ".join(f"`{name}` {kind.lower()}".strip() for name, kind in columns)


def _purpose(name: str) -> str:
    if name in TABLES:
        return TABLES[name].__doc__.partition("\n")[0].replace("``", "`")
    return OTHERS[name]


OTHERS = {
    "blobs": "Features, models and the cells that each change wrote, by their checksums.",
    "exports": "What was written to each export folder.",
    "sides": "Each picture's side in each split.",
    "trained": "The pictures that any split has had in `train`.",
    "copies": "Pairs of pictures of which one is a crop or mirror image of the other.",
    "seal": "The checksum of the tables that have an `id`.",
    "labels": "Each image's present label. This is the view to query.",
}
