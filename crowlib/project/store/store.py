"""`Store`: a project's state in memory, and the only code that writes it to SQLite."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from crowlib import __version__
from crowlib.core.arrays import Floats
from crowlib.project.store import database, history
from crowlib.project.store.blobs import Blobs
from crowlib.project.store.changes import Change, Step, applied, pack, unpack
from crowlib.project.store.database import Database
from crowlib.project.store.row_cache import RowCache
from crowlib.project.store.state import EMPTY, Discovery, State, Tables, tables_of
from crowlib.project.store.tables import NONE, Changes, Discoveries, Head, Steps

SHOWN_ANSWERS = 4


class Store:
    """One project's tables. Other processes may change them between transactions.

    Only one thread at a time may be in a transaction, but any may read `committed`.

    Attributes
    ----------
    committed : the state that is on the disk; None before the first discovery
    """

    def __init__(self, path: Path) -> None:
        self.database = Database(path)
        self.committed: State | None = None
        self._state: State | None = None
        self._blobs: Blobs
        self._features = RowCache()

    @property
    def state(self) -> State:
        """The state with all that the open transaction has done."""
        assert self._state
        return self._state

    @property
    def tables(self) -> Tables:
        """The same, but also before the first discovery, when they are empty."""
        return self._state or EMPTY

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Come up to date with the file. What the block does needs a `commit`."""
        with self.database.transaction(write=write) as sql, self.using(sql):
            yield sql

    @contextmanager
    def using(self, sql: sqlite3.Connection) -> Iterator[None]:
        """Work within a transaction that is open already."""
        path = self.database.path
        self._blobs = Blobs(sql, path)
        if not database.format_of(sql, path):
            self._state = self.committed = None
        elif database.stored_checksum(sql) != self.tables.checksum:
            self._state = self.committed = self._filled(database.read_tables(sql, path))
        try:
            yield
        finally:
            self._state = self.committed

    def commit(self) -> None:
        """Store what was done so far, for good. The transaction goes on."""
        self._blobs.sql.commit()
        self._blobs.sql.execute("BEGIN")
        self.committed = self._state

    def add(self, step: Step, **made: str) -> None:
        """Store a step's decision. After it, there is nothing to redo.

        ``made`` is the time and version of a step that an earlier crow took.
        """
        old, change = self.tables, step.change
        if not database.format_of(self._blobs.sql, self.database.path):
            database.create_tables(self._blobs.sql)
        if step.found:
            blob = self._blobs.put_discovery(step.found)
            change.replace(old, discovery=Discoveries.of(1, blob=blob))
        rows, answers = change.written("assignments", "answer")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = Steps.of(
            1,
            kind=step.kind,
            summary=step.summary,
            **{"time": now, "crow_version": __version__} | made,
            undoes=step.undoes,
            images=len(old.images),
            answered=json.dumps(rows[answers != NONE][:SHOWN_ANSWERS].tolist()),
        )
        self._record(change, step.teaches or old.unlearned, step.features, row)

    def extend(
        self, change: Change, *, unlearned: bool = False, features: Floats | None = None
    ) -> None:
        """Add a further change to the last step, such as the labels that it teaches."""
        self._record(change, unlearned, features, None)

    def amend(
        self,
        change: Change,
        *,
        features: Floats | None = None,
        found: Discovery | None = None,
    ) -> None:
        """Write a change outside the history, so that it stands in every version.

        It may append rows only while no step in effect has added or removed any.
        """
        old = self.state
        if found:
            blob = self._blobs.put_discovery(found)
            change.replace(old, discovery=Discoveries.of(1, blob=blob))
        if change.lengths and history.can_redo_listing(old):  # Its rows are others now.
            change.set("head", 0, tip=old.head.change[0])
        if features is not None:
            self._blobs.put_features(features)
        self._save(applied(old, change)[0])

    def undo(self, step: int | None = None) -> int:
        """Take back the last step, or one that `history.is_last`, and return its number."""
        return self._go(*history.after_undo(self.state, step))

    def redo(self) -> int:
        return self._go(*history.after_redo(self.state))

    def read_change(self, number: int) -> list[Change]:
        """Return a change and its inverse."""
        return unpack(self._blobs.get(self.state.changes.blob[number]))

    def version(self, change: int) -> Tables:
        """Return the tables as they were after a change."""
        return self._moved(self.tables, int(self.state.head.change[0]), change)

    def versions(self) -> Iterator[Tables]:
        """Yield the present tables, and then all that there have been, latest first."""
        tables, at = self.tables, int(self.state.head.change[0])
        yield tables
        for change in reversed(range(len(tables.changes))):
            tables, at = self._moved(tables, at, change), change
            yield tables

    def _record(
        self,
        change: Change,
        unlearned: bool,
        features: Floats | None,
        step: Steps | None,
    ) -> None:
        old, number = self.tables, len(self.tables.changes)
        tables, inverse = applied(old, change)
        parent = old.head.change[0] if number else NONE
        # Nothing ever goes back behind the first change.
        blob = self._blobs.put(pack(change, inverse)) if number else ""
        owner = len(old.steps) if step else old.changes.step[parent]
        moved = 0 if step else (tables.labels != old.labels).sum()
        row = Changes.of(
            1,
            parent=parent,
            step=owner,
            blob=blob,
            unlearned=unlearned,
            relabelled=moved,
        )
        if step:
            head = Head.of(1, change=number, tip=number)
            tables = replace(tables, steps=old.steps.join(step))
        else:
            tip = number if old.head.tip[0] == parent else old.head.tip
            head = Head.of(1, change=number, tip=tip)
        if features is not None:
            keys = self._blobs.put_features(features)
            if len(keys) == len(
                tables.images
            ):  # Reading them back would hold them twice.
                self._features = RowCache(keys, np.asarray(features, np.float32))
        self._save(replace(tables, changes=old.changes.join(row), head=head))

    def _go(self, step: int, change: int) -> int:
        old = self.state
        head = Head.of(1, change=change, tip=old.head.tip)
        tables = self._moved(old, int(old.head.change[0]), change)
        self._save(replace(tables, head=head))
        return step

    def _moved(self, tables: Tables, start: int, end: int) -> Tables:
        back, forth = history.route(self.state, start, end)
        for number in back:
            tables = applied(tables, self.read_change(number)[1])[0]
        for number in forth:
            tables = applied(tables, self.read_change(number)[0])[0]
        return tables

    def _save(self, tables: Tables) -> None:
        database.write_tables(self._blobs.sql, self.tables, tables)
        self._state = self._filled(tables)

    def _filled(self, tables: Tables) -> State:
        """Add the blobs that the tables name. Those in memory are not read again."""
        old, key = self._state, tables.discovery.blob[0]
        same = old and old.discovery.blob[0] == key
        found = old.found if old and same else self._blobs.get_discovery(key)
        if old and old.images.checksum == tables.images.checksum:
            tables = replace(tables, images=old.images)
        keys, width = tables.images.features, found.model.outliers.centres.shape[1]
        features = self._features.get(
            keys,
            width,
            lambda start, into: self._blobs.get_features(keys[start:], into),
        )
        return State(**tables_of(tables), features=features, found=found)
