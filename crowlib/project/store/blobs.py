"""Features, models and changes in ``project.db``.

Each blob is stored under its own checksum, so equal ones are stored once and damage shows.
"""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.model import model_from, model_parts
from crowlib.core.arrays import Floats
from crowlib.core.checksums import checksum
from crowlib.project.store.database import damaged, value
from crowlib.project.store.state import Discovery
from crowlib.project.store.tables import Texts

INSERT = "INSERT OR IGNORE INTO blobs VALUES (?, ?)"


def feature_keys(features: Floats) -> list[str]:
    """Name each row's blob. A row of zeros stands for no features, and gets no name."""
    rows = np.ascontiguousarray(features, np.float32)
    return [checksum(row) if row.any() else "" for row in rows]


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
        if (data := value(self.sql, query, key)) is None or checksum(data) != key:
            raise damaged(self.path, "a blob is missing or fails its checksum")
        return data

    def put_features(self, features: Floats) -> dict[str, Floats]:
        """Store each row, and return the rows by their names."""
        rows = np.ascontiguousarray(features, np.float32)
        named = dict(zip(feature_keys(rows), rows, strict=True))
        self.sql.executemany(INSERT, ((k, row.data) for k, row in named.items() if k))
        return named

    def get_features(
        self, keys: Texts, width: int, known: Mapping[str, Floats]
    ) -> Floats:
        """Return a row for each name. Only those that are not ``known`` are read."""
        features = np.zeros((len(keys), width), np.float32)
        for row, key in enumerate(keys):
            if key:
                features[row] = known[key] if key in known else self._array(key, "f4")
        return features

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

    def _array(self, key: str, dtype: str, shape: Iterable[int] = (-1,)) -> np.ndarray:
        return np.frombuffer(self.get(key), dtype).reshape(tuple(shape))
