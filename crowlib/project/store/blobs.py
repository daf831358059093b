"""Features, models and changes in ``project.db``.

Each blob is stored under its own checksum, so equal ones are stored once and damage shows.
"""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.model import model_from, model_parts
from crowlib.core.arrays import Floats, row_blocks
from crowlib.core.checksums import checksum
from crowlib.project.store.database import damaged, value
from crowlib.project.store.state import Discovery
from crowlib.project.store.tables import Texts

INSERT = "INSERT OR IGNORE INTO blobs VALUES (?, ?)"
ROWS_PER_QUERY = 900  # An older SQLite takes no more than 999 parameters.


def feature_keys(features: Floats) -> list[str]:
    """Name each row's blob. A row of zeros stands for no features, and gets no name."""
    rows = np.ascontiguousarray(features, np.float32)
    pairs = zip(rows, np.ravel(rows.any(axis=1)), strict=True)
    return [checksum(row) if present else "" for row, present in pairs]


@dataclass(frozen=True)
class Blobs:
    """The blobs of an open database."""

    sql: sqlite3.Connection
    path: Path

    def put(self, data: bytes) -> str:
        self.sql.execute(INSERT, (key := checksum(data), data))
        return key

    def get(self, key: str) -> bytes:
        query = "SELECT CAST(data AS BLOB) FROM blobs WHERE checksum = ?"
        return self._checked(key, value(self.sql, query, key))

    def put_features(self, features: Floats) -> Texts:
        """Store each row, and return their names."""
        rows = np.ascontiguousarray(features, np.float32)
        named = zip(keys := feature_keys(rows), rows, strict=True)
        self.sql.executemany(INSERT, ((key, row.data) for key, row in named if key))
        return np.array(keys, object)

    def get_features(self, keys: Texts, into: Floats) -> None:
        """Read a row for each name, or zeros for an empty one."""
        query = "SELECT checksum, CAST(data AS BLOB) FROM blobs WHERE checksum IN (?{})"
        blank = bytes(4 * into.shape[1])
        for block in row_blocks(len(keys), ROWS_PER_QUERY):
            names = keys[block].tolist()
            found = dict(self.sql.execute(query.format(",?" * (len(names) - 1)), names))
            rows = (self._checked(k, found.get(k)) if k else blank for k in names)
            into[block] = np.frombuffer(b"".join(rows), "f4").reshape(len(names), -1)

    def put_discovery(self, found: Discovery) -> str:
        """Store each array by itself, since most stay the same in a second discovery."""

        def stored(array: Any) -> Any:
            if isinstance(array, np.generic):
                return array.item()
            return {"@array": (self.put(array.tobytes()), array.dtype.str, array.shape)}

        tree = vars(found) | {"model": model_parts(found.model)}
        return self.put(json.dumps(tree, default=stored).encode())

    def get_discovery(self, key: str) -> Discovery:
        def restored(node: dict[str, Any]) -> Any:
            return self._array(*node["@array"]) if "@array" in node else node

        tree = json.loads(self.get(key), object_hook=restored)
        parts = {name: part for name, part in tree["model"].items() if part}
        return Discovery(**tree | {"model": model_from(self.path, parts)})

    def _checked(self, key: str, data: bytes | None) -> bytes:
        if data is None or checksum(data) != key:
            raise damaged(self.path, "a blob is missing or fails its checksum")
        return data

    def _array(self, key: str, dtype: str, shape: Iterable[int] = (-1,)) -> np.ndarray:
        return np.frombuffer(self.get(key), dtype).reshape(tuple(shape))
