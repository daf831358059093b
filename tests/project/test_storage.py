"""What is stored, and other processes, kills, full disks and damage."""

import errno
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal
from pictures import draw_target, fail
from projects import (
    WIDTH,
    confirmed,
    discover,
    labels_of,
    open_csv,
    save_csv,
    save_features,
)

from crowlib import CrowError, Project
from crowlib.methods.learning.learner import Learner
from crowlib.project.store import database

WRITER = """
import sys, time, crowlib
project = crowlib.Project(sys.argv[1])
for turn in range(10_000):
    project.label({f"{sys.argv[2]}-{turn % 12}.png": f"{sys.argv[2]} {turn}"})
    print(turn, flush=True)
    time.sleep(0.002)  # SQLite's lock has no queue, so leave the other writer a gap.
"""


def contents(folder):
    return {f.name: (f.read_bytes(), f.stat().st_mtime_ns) for f in folder.iterdir()}


def test_sqlite_lists_the_labels(project):
    project.label({"dog-0.png": "dog", "ant-0.png": None})
    project.merge(["bee"], into="cat")
    project.merge(["cat"], into="dog")
    with closing(sqlite3.connect(project.folder / "project.db")) as sql:
        rows = sql.execute("select path, label, confirmed from labels").fetchall()
    table = project.table()
    assert rows == list(zip(table.path, table.label, table.confirmed, strict=True))


def test_reading_writes_nothing_and_needs_no_learner(project, monkeypatch):
    project.label({"dog-0.png": "dog"})
    project.label({"eel-0.png": "eel"})
    before, files = project.table(), contents(project.folder)
    monkeypatch.setattr(Learner, "believe", None)
    again = Project(project.folder)
    assert_frame_equal(again.table(), before)
    again.classes(), again.history(), again.files(), again.merge_proposals()
    assert contents(project.folder) == files
    again.undo(), again.redo()
    assert_frame_equal(again.table(), before)


def test_a_read_only_project_takes_in_an_edit_in_memory(project, monkeypatch):
    rows = open_csv(project)
    rows.loc["dog-0.png", "label"] = "dog"
    save_csv(project, rows)
    files = contents(project.folder)
    monkeypatch.setattr(os, "access", lambda *_: False)  # Permissions do not bind root.
    read_only = Project(project.folder)
    assert labels_of(read_only, "dog") == {"dog"}
    with pytest.raises(CrowError, match="read-only"):
        read_only.label({"ant-0.png": "ant"})
    assert contents(project.folder) == files


def test_a_repeated_discovery_stores_no_features_again(project, tmp_path):
    def stored():
        with closing(sqlite3.connect(project.folder / "project.db")) as sql:
            return sql.execute("select sum(length(data)) from blobs").fetchone()[0]

    project.label({"dog-0.png": "dog"})
    discover(tmp_path)
    before = stored()
    discover(tmp_path)
    assert stored() - before < 72 * WIDTH  # A quarter of the features' bytes.


def test_a_disk_without_locks_is_refused_before_encoding(tmp_path, monkeypatch):
    def refuse(*_, **__):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorcode = sqlite3.SQLITE_IOERR_LOCK
        raise error

    monkeypatch.setattr(sqlite3, "connect", refuse)
    monkeypatch.setattr("crowlib.features.embedder.encode_files", None)
    target = draw_target(tmp_path / "target", {"red": 2})
    options = "--out", tmp_path / "found", "--cache", tmp_path / "cache"
    assert "SQLite cannot lock" in fail("discover", target, *options)


def test_two_writers_that_are_killed_lose_nothing(project):
    def start(kind):
        command = [sys.executable, "-c", WRITER, str(project.folder), kind]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    writers = {kind: start(kind) for kind in ("ant", "bee")}
    acknowledged = {}
    for kind, writer in writers.items():
        with writer:
            lines = [writer.stdout.readline() for _ in range(13)]
            writer.kill()
            acknowledged[kind] = int([*lines, *writer.stdout][-1])
    found = confirmed(project)
    assert len(found) == 24
    for kind, last in acknowledged.items():
        turns = sorted(int(v.split()[1]) for p, v in found.items() if kind in p)
        assert turns in (list(range(end - 11, end + 1)) for end in (last, last + 1))


def test_a_full_disk_stores_nothing(project, monkeypatch):
    def overflow(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # It stops at the present size.
        return connection

    project.label({"ant-0.png": "ant"})
    batch = save_features(project.folder.parent / "later/b.npz", ["bee"], 300, 50)
    for place, name, fault in (
        (Path, "write_bytes", overflow),
        (sqlite3, "connect", connect),
    ):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(place, name, fault)
            project.add(batch)
        for opened in (project, Project(project.folder)):
            assert (len(opened.table()), confirmed(opened)) == (
                72,
                {"ant-0.png": "ant"},
            )


def test_a_locked_project(project, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(project.folder / "project.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(CrowError, match="locked by another program"):
            project.label({"ant-0.png": "bee"})
    assert not confirmed(project)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 99", "from a newer crow"),
        ("PRAGMA application_id = 5", "crow did not write"),
        ("UPDATE classes SET name = replace(name, 'wasp', 'wisp')", "their checksum"),
        ("UPDATE assignments SET label = 'x'", "is damaged"),
        ("UPDATE blobs SET data = zeroblob(length(data))", "fails its checksum"),
        ("DELETE FROM changes WHERE id = 1", "their checksum"),
        ("DROP TABLE images", "is damaged"),
        (None, "is damaged"),
    ],
)
def test_a_damaged_or_newer_project_is_left_alone(project, tmp_path, statement, cause):
    project.label({"ant-0.png": "wasp"})
    file = project.folder / "project.db"
    if statement:
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            connection.execute(statement)
    else:
        os.truncate(file, 40_000)
    before = file.read_bytes()
    assert cause in fail("export", project.folder, tmp_path / "sorted")
    target = tmp_path / "photos/target.npz"
    assert cause in fail(
        "discover", target, "--out", project.folder, "--cache", tmp_path
    )
    assert file.read_bytes() == before


def test_another_folder_is_not_made_a_project(tmp_path):
    with pytest.raises(CrowError, match="give the folder that crow discover wrote"):
        Project(tmp_path)
    assert not any(tmp_path.iterdir())
