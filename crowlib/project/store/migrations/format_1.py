"""Convert a database of format 1, which held a list of decisions and no labels.

Each old change becomes a step. The labels are those that ``predictions.csv`` shows. For
the earlier steps, or if that file is gone or outdated, they are left to be learned.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from crowlib.artifacts.model import model_from
from crowlib.core.checksums import checksum
from crowlib.core.errors import CrowError
from crowlib.project.store import folder
from crowlib.project.store.blobs import feature_keys
from crowlib.project.store.changes import Change, Step, applied
from crowlib.project.store.csv_rows import SavedRows, each
from crowlib.project.store.csv_view import label_code
from crowlib.project.store.database import damaged, value
from crowlib.project.store.export_records import Draw, Record, write_draw, write_record
from crowlib.project.store.identity import note_pixels
from crowlib.project.store.locations import described_folders, places
from crowlib.project.store.state import EMPTY, Discovery, Tables
from crowlib.project.store.store import Store
from crowlib.project.store.tables import (
    NONE,
    AbsentAnswers,
    Apart,
    Assignments,
    Classes,
    Folders,
    Images,
    Sample,
    SpotChecks,
)

Tree = dict[str, Any]
# The old fields of the images, by the table and the column that each now is.
IMAGES = {
    "paths": "path",
    "folders": "folder",
    "files": "file",
    "digests": "digest",
    "batches": "batch",
    "features": "features",
    "groups": "cluster",
    "novelty": "novelty",
}
ASSIGNMENTS = {
    "guesses": "guess",
    "confidence": "guess_confidence",
    "vouched": "reviewed",
}

log = logging.getLogger(__name__)


def convert(store: Store, sql: sqlite3.Connection, project: Path) -> None:
    path = store.database.path
    changes = list(_read_changes(sql, path))
    exports = sql.execute("SELECT folder, body FROM exports").fetchall()
    for table in ("changes", "arrays", "exports", "head"):
        sql.execute(f"DROP TABLE {table}")
    sql.execute("PRAGMA user_version = 0")
    steps: dict[int | None, int] = {}
    with store.using(sql):
        for number, (time, version, old) in enumerate(changes):
            change, features = _change(store.tables, old)
            if old["kind"] == "encode":
                store.extend(change, unlearned=store.state.unlearned, features=features)
                continue
            teaches = not old["held"] and (number > 0 or old["answers"] is not None)
            found = old["start"] and _discovery(old, path, project)
            undoes, steps[number] = (
                steps.get(old.get("undoes"), NONE),
                len(store.tables.steps),
            )
            step = Step(
                old["kind"], old["summary"], change, teaches, undoes, features, found
            )
            store.add(step, time=time, crow_version=version)
            if old["kind"] in ("discover", "add") and not store.database.is_detached:
                noted = note_pixels(store.state, project)
                store.extend(noted, unlearned=store.state.unlearned)
        if not (store.state.answers >= 0).any():  # The labels are the guesses.
            store.extend(Change())
        elif shown := _shown_labels(store.state, project):
            store.extend(shown)
        for out, text in exports:
            _export(sql, store.state, project, Path(os.fsdecode(out)), json.loads(text))
        store.commit()


def _export(
    sql: sqlite3.Connection, state: Tables, project: Path, out: Path, old: Tree
) -> None:
    """An export had sides of its own, and no place as seen from the project."""
    write_draw(sql, Draw(old.pop("shares"), old.pop("sides")))
    described = described_folders(state)[0]
    before, now = Path(described[0]), project / described[1]
    if (
        not out.exists() and out.drive == before.drive
    ):  # It may have moved as the images.
        moved = (now / os.path.relpath(out, before)).resolve()
        out = moved if moved.exists() else out
    write_record(sql, project, out, Record(**old))


def _read_changes(
    sql: sqlite3.Connection, path: Path
) -> Iterator[tuple[str, str, Tree]]:
    """Verify each change by its checksum, which covers that of the one before."""
    query = (
        "SELECT number, time, crow_version, body, checksum FROM changes ORDER BY number"
    )
    parts = "SELECT CAST(data AS BLOB) FROM arrays WHERE change = ? ORDER BY part"
    before = ""
    for number, time, version, body, stored in sql.execute(query).fetchall():
        data = b"".join(part or b"" for (part,) in sql.execute(parts, [number]))
        if stored != checksum(f"{before}{body}".encode(), data):
            raise damaged(path, f"change {number} fails its checksum")

        def restored(node: Tree, data: bytes = data) -> Any:
            if "@array" not in node:
                return node
            dtype, shape, start = node["@array"]
            return np.frombuffer(data, dtype, int(np.prod(shape)), start).reshape(shape)

        yield time, version, json.loads(body, object_hook=restored)
        before = stored
    if not before or value(sql, "SELECT checksum FROM head") != before:
        raise damaged(path, "its last change is missing")


def _discovery(old: Tree, path: Path, project: Path) -> Discovery:
    start = old["start"]
    model = model_from(
        path, {name: part for name, part in start["model"].items() if part}
    )
    numbers = {c["name"]: n for n, c in old["classes"] if c["merged_into"] is None}
    root, files = start.get("source_folder", []), start.get("example_files", [])
    # SOURCE itself was not stored. A list's folder would mostly hold the project too.
    is_source = files and all("/" in file for file in files)
    is_source = is_source and not any(
        map(project.resolve().is_relative_to, places(project, root))
    )
    return Discovery(
        model,
        np.array([numbers[name] for name in model.classes]),
        start["examples"],
        start["example_classes"],
        root if is_source else [],
        root,
        files,
        start.get("doubts", []),
    )


def _change(state: Tables, old: Tree) -> tuple[Change, np.ndarray | None]:
    """Translate an old change's parts in their order. Also return any new features."""
    change = Change().replace(state, classes=_classes(state, dict(old["classes"])))
    base, features = state, None
    if start := old["start"]:
        absent = start.get("shelved", {})
        cleared = ("images", "assignments", "folders", "spot_check", "sample")
        change.lengths |= dict.fromkeys(cleared, 0)
        answers = AbsentAnswers.of(
            len(absent), digest=[*absent], answer=[*absent.values()]
        )
        change.replace(state, absent_answers=answers)
        base = EMPTY
    for absolute, relative in old["folders"]:
        change.append(
            base, "folders", Folders.of(1, absolute=absolute, relative=relative)
        )
    if new := old["images"]:
        n, features = len(new["paths"]), new["features"]
        images, assignments = _columns(new)
        rows = change.append(base, "images", Images.of(n, **images))
        change.set("images", rows, original=rows)
        shown = {
            "label": assignments["guess"],
            "confidence": assignments["guess_confidence"],
        }
        change.append(base, "assignments", Assignments.of(n, **assignments, **shown))
    for update in old["updates"]:
        features = update.get("features", features)
        _update(change, applied(state, change)[0], update)
    if old["originals"] is not None:
        change.set(
            "images", np.arange(len(old["originals"])), original=old["originals"]
        )
    if old["answers"] is not None:
        _answer(change, applied(state, change)[0], *old["answers"])
    if old["drawn"] is not None:
        _draw(change, state, *old["drawn"])
    if pair := old.get("apart"):
        _keep_apart(change, state, pair, undone="undoes" in old)
    if not old["held"] and not start:
        change.set("spot_check", np.arange(len(state.spot_check)), current=False)
    return change, features


def _classes(state: Tables, changed: dict[int, Tree]) -> Classes:
    """A merged class also had the source's names of its parts, which now keep their own."""
    old = state.classes or Classes.of(1, named=True, present=True)
    grown = old.join(
        Classes.of(max(0, max(changed, default=0) + 1 - len(old)), present=True)
    )
    new = Classes.of(len(grown), **grown.columns)
    for number, entry in changed.items():
        into = NONE if entry["merged_into"] is None else entry["merged_into"]
        new.name[number], new.named[number] = entry["name"], entry["named"]
        new.first_name[number] = new.first_name[number] or entry["name"]
        new.merged_into[number] = into
        new.source_names[number] = json.dumps(entry["source_names"])

    def inherited(number: int) -> set[str]:
        parts = np.flatnonzero(new.merged_into == number).tolist()
        return set().union(
            *({*json.loads(new.source_names[p] or "[]")} | inherited(p) for p in parts)
        )

    for number, entry in changed.items():
        own = sorted(set(entry["source_names"]) - inherited(number))
        new.source_names[number] = json.dumps(own) if own else ""
    return new


def _columns(fields: Tree) -> tuple[Tree, Tree]:
    fields = dict(fields)
    if "features" in fields:
        fields["features"] = feature_keys(fields["features"])
    if "confidence" in fields:
        fields["confidence"] = fields["confidence"].astype(float).round(4)
    images, assignments = (
        {new: fields[old] for old, new in names.items() if old in fields}
        for names in (IMAGES, ASSIGNMENTS)
    )
    return images, assignments


def _update(change: Change, state: Tables, update: Tree) -> None:
    rows = np.arange(len(state.images)) if update["rows"] is None else update["rows"]
    images, assignments = _columns(update)
    if "guess" in assignments:  # A merge overwrote the guesses; now it leaves them.
        before, guess = state.assignments.guess[rows], assignments["guess"]
        same = state.merged[before] == state.merged[guess]
        assignments["guess"] = guess = np.where(same, before, guess)
        free = ~state.confirmed[rows]
        change.set("assignments", rows[free], label=guess[free])
    change.set("images", rows, **images).set("assignments", rows, **assignments)


def _answer(
    change: Change, state: Tables, rows: np.ndarray, answers: np.ndarray
) -> None:
    now, given = state.assignments, answers != NONE
    change.set(
        "assignments",
        rows,
        answer=answers,
        replaced=now.guess[rows],
        label=np.where(given, answers.clip(0), now.guess[rows]),
        confidence=np.where(given, 1, now.guess_confidence[rows]),
    )
    answer_of = dict(zip(rows[given], answers[given].clip(0), strict=True))
    for number, (row, label) in enumerate(
        zip(state.sample.image, state.sample.label, strict=True)
    ):
        if row in answer_of:
            change.set("sample", number, verdict=state.merged[label] == answer_of[row])


def _draw(change: Change, state: Tables, rows: np.ndarray, labels: np.ndarray) -> None:
    sample = Sample.of(len(rows), image=rows, label=labels, chance=1)
    if state.spot_check.current.any():
        change.append(state, "sample", sample)
        return
    counts = {"images": len(state.images), "confirmed": state.confirmed.sum()}
    check = SpotChecks.of(1, **counts, change=state.head.change[0], current=True)
    change.replace(state, spot_check=check, sample=sample)


def _keep_apart(
    change: Change, state: Tables, pair: list[int], *, undone: bool
) -> None:
    if undone:
        rows = np.isin(state.apart.first, pair) & np.isin(state.apart.second, pair)
        change.set("apart", np.flatnonzero(rows), present=False)
    else:
        change.append(
            state,
            "apart",
            Apart.of(1, first=pair[0], second=pair[1], declared=True, present=True),
        )


def _shown_labels(state: Tables, project: Path) -> Change | None:
    """Take the labels that crow wrote to the file, unless it is behind the database."""
    saved = None
    with suppress(CrowError):  # Taking in its edits will report any fault.
        saved = SavedRows.read(project / folder.PREDICTIONS, state.images.rows)
    if not saved:
        return None
    rows = each(lambda path: state.images.rows.get(path, NONE), saved.paths, int)
    numbers = state.numbers | {"": 0}
    by_code = {label_code(name): number for name, number in numbers.items()}
    stamped, listed = saved.stamps != "", rows != NONE
    typed = each(
        lambda name: numbers.get(name, by_code.get(label_code(name), NONE)),
        saved.labels,
        int,
    )
    written = each(lambda code: by_code.get(code, NONE), saved.codes, int)
    labels = np.where(stamped & ~saved.keeps_label, written, typed)
    fits = (labels != NONE) & (saved.was_confirmed == state.confirmed[rows])
    if not fits[stamped & listed].all():
        return None
    if not stamped.all():
        log.warning(
            "%s has lost its stamps, so its edits cannot be told from what crow had "
            "learned. Its labels are kept but not confirmed, and there is a copy in %s.",
            saved.file,
            folder.keep_copies(project, [folder.PREDICTIONS]),
        )
    free = listed & (labels != NONE) & ~state.confirmed[rows]
    rows, labels, now = rows[free], labels[free], state.assignments
    confidence = saved.numbers("confidence")[free].clip(0, 1).round(4)
    answered = np.flatnonzero(state.confirmed)
    return (
        Change()
        .set("assignments", answered, taught=now.answer[answered])
        .set(
            "assignments",
            rows,
            label=np.where(labels == state.labels[rows], now.label[rows], labels),
            confidence=np.where(np.isnan(confidence), now.confidence[rows], confidence),
        )
    )
