"""A change is a list of cells to write. Applying one gives the change that undoes it."""

import json
import zlib
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from crowlib.core.arrays import Floats, Ints
from crowlib.project.store.state import TABLES, Discovery, Tables, tables_of
from crowlib.project.store.tables import NONE, Table


class Cells(NamedTuple):
    table: str
    column: str
    rows: Ints
    values: np.ndarray


@dataclass
class Change:
    """New ``lengths`` for some tables, and then the ``cells`` to write, in order."""

    lengths: dict[str, int] = field(default_factory=dict)
    cells: list[Cells] = field(default_factory=list)

    def set(self, table: str, rows: Any, **values: Any) -> Self:
        """Write a value, or one for each row, to each of the named columns."""
        rows = np.array(rows, np.int64, ndmin=1)
        for column, value in values.items():
            array = np.empty(len(rows), TABLES[table].dtypes()[column])
            array[:] = value
            self.cells.append(Cells(table, column, rows, array))
        return self

    def append(self, state: Tables, table: str, new: Table) -> Ints:
        """Add rows to the end of a table, and return their numbers."""
        start = self.lengths.get(table, len(getattr(state, table)))
        self.lengths[table] = start + len(new)
        self.set(table, rows := np.arange(start, start + len(new)), **new.columns)
        return rows

    def replace(self, state: Tables, **tables: Table) -> Self:
        """Write whatever makes the state's tables equal to these."""
        for table, new in tables.items():
            old = getattr(state, table)
            if len(new) != self.lengths.get(table, len(old)):
                self.lengths[table] = len(new)
            for column, values in new.columns.items():
                if len(rows := differing(getattr(old, column), values)):
                    self.set(table, rows, **{column: values[rows]})
        return self

    def written(self, table: str, column: str) -> tuple[Ints, np.ndarray]:
        """Return the rows of a column that it writes, and their values."""
        found = [c for c in self.cells if (c.table, c.column) == (table, column)]
        empty = np.zeros(0, np.int64), np.zeros(0, TABLES[table].dtypes()[column])
        rows, values = zip(empty, *((c.rows, c.values) for c in found), strict=True)
        return np.concatenate(rows), np.concatenate(values)


@dataclass(frozen=True)
class Step:
    """Something that a person does, ready to be stored.

    Attributes
    ----------
    kind, summary, undoes : as in `tables.Steps`
    teaches : whether the other images' labels are to be learned again after it
    features, found : the rows and the discovery that the change brings in
    """

    kind: str
    summary: str
    change: Change
    teaches: bool = True
    undoes: int = NONE
    features: Floats | None = None
    found: Discovery | None = None


def differing(old: np.ndarray, new: np.ndarray) -> Ints:
    """Return the rows in which a new column differs from the old one, or is longer."""
    if old is new:
        return np.zeros(0, np.int64)
    shared = min(len(old), len(new))
    unlike = np.flatnonzero(old[:shared] != new[:shared])
    return np.concatenate([unlike, np.arange(shared, len(new))])


def applied(state: Tables, change: Change) -> tuple[Tables, Change]:
    """Return the tables after a change, and its inverse."""
    tables, inverse = tables_of(state), Change()
    for name, length in change.lengths.items():
        old = tables[name]
        if length < len(old) and name != "classes":
            tables[name], lost = old.take(slice(length)), old.take(slice(length, None))
            inverse.set(name, np.arange(length, len(old)), **lost.columns)
        elif length > len(old):
            tables[name] = old.join(old.of(length - len(old)))
        inverse.lengths[name] = len(old)
    for name, column, rows, values in change.cells:
        before = getattr(getattr(state, name), column)
        existing = rows[rows < len(before)]
        inverse.set(name, existing, **{column: before[existing]})
        if len(rows):
            array = getattr(tables[name], column)
            array = array.copy() if np.may_share_memory(array, before) else array
            array[rows] = values
            tables[name] = replace(tables[name], **{column: array})
    if (
        "classes" in change.lengths
    ):  # A class that is undone keeps its row and its number.
        made = np.arange(inverse.lengths.pop("classes"), change.lengths["classes"])
        inverse.set("classes", made, present=False, source_names="", merged_into=NONE)
    return Tables(**tables), inverse


def pack(*changes: Change) -> bytes:
    """Write changes as compressed JSON. Rows go by their gaps, which are mostly 1."""

    def plain(change: Change) -> list[Any]:
        cells = [
            [table, column, np.diff(rows, prepend=0).tolist(), values.tolist()]
            for table, column, rows, values in change.cells
        ]
        return [change.lengths, cells]

    return zlib.compress(json.dumps([*map(plain, changes)]).encode(), 3)


def unpack(data: bytes) -> list[Change]:
    changes = []
    for lengths, cells in json.loads(zlib.decompress(data)):
        changes.append(change := Change(lengths))
        for table, column, gaps, values in cells:
            change.set(table, np.cumsum(gaps), **{column: values})
    return changes
