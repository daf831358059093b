"""Edits by hand, other processes, kills, full disks, damage, and earlier releases."""

import errno
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from pictures import fail, succeed
from projects import labels, labels_of
from workflow import REPOSITORY

from crowlib import CrowError, Project
from crowlib.artifacts import journal

RELEASED = REPOSITORY / "tests/released"
WRITER = """
import sys, time, crowlib
project = crowlib.Project(sys.argv[1])
for turn in range(10_000):
    project.label({f"{sys.argv[2]}-{turn % 12}.png": f"{sys.argv[2]} {turn}"})
    print(turn, flush=True)
    time.sleep(0.002)  # SQLite's lock has no queue, so leave the other writer a gap.
"""


def sheet(project):
    return pd.read_csv(project.folder / "predictions.csv", dtype=str).set_index("path")


def confirmed(project):
    table = project.table().query("confirmed")
    return dict(zip(table.path, table.label, strict=True))


def test_edits_become_one_change(project):
    rows = sheet(project)
    rows.loc["dog-0.png", "label"] = "dog"
    rows.loc["ant-0.png", "confirmed"] = "TRUE"
    rows.loc["bee-0.png", "label"] = ""
    rows.loc["cat-1.png", "label"] = "Cat"
    rows.drop("cat-0.png")[::-1].to_csv(project.folder / "predictions.csv", sep=";")
    expected = {
        "dog-0.png": "dog",
        "ant-0.png": "ant",
        "bee-0.png": None,
        "cat-0.png": None,
    }
    assert confirmed(project) == expected
    assert labels_of(project, "dog") == {"dog"}
    assert sheet(project).label.tolist().count("cat") == 11
    assert project.undo() == "label 4 images in predictions.csv"
    assert not confirmed(Project(project.folder))


def test_saving_an_outdated_copy_takes_back_nothing(project):
    rows = sheet(project)
    project.label({"dog-0.png": "dog"})
    project.rename(fox := rows.label["fox-0.png"], "fox")
    rows.loc["ant-0.png", "label"] = fox
    rows.to_csv(project.folder / "predictions.csv")
    assert confirmed(project) == {"ant-0.png": "fox", "dog-0.png": "dog"}
    assert labels_of(project, "dog") == {"dog"}


def test_a_users_own_columns_are_kept(project):
    sheet(project).assign(note="mine").to_csv(project.folder / "predictions.csv")
    project.label({"ant-0.png": "ant"})
    assert "mine" in (project.folder / "earlier-1/predictions.csv").read_text()


def test_a_bad_edit_is_named_and_left_for_repair(project):
    file = project.folder / "predictions.csv"
    file.write_text(text := file.read_text().replace("ant-1.png", "ant-one.png"))
    with pytest.raises(CrowError, match=r"line 3: 'ant-one\.png' is not one of"):
        project.label({"ant-0.png": "bee"})
    assert file.read_text() == text
    file.unlink()
    assert not confirmed(project) and len(sheet(project)) == 72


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
    for place, name, fault in (
        (Path, "write_bytes", overflow),
        (sqlite3, "connect", connect),
    ):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(place, name, fault)
            project.label({"bee-0.png": "wasp" * 9000})
        assert (
            confirmed(project)
            == confirmed(Project(project.folder))
            == {"ant-0.png": "ant"}
        )


def test_a_locked_project(project, monkeypatch):
    monkeypatch.setattr(journal, "WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(project.folder / "project.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(CrowError, match="locked by another program"):
            project.label({"ant-0.png": "bee"})
    assert not confirmed(project)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 2", "from a newer crow"),
        ("PRAGMA application_id = 5", "crow did not write"),
        (
            "UPDATE changes SET body = replace(body, 'wasp', 'wisp')",
            "fails its checksum",
        ),
        ("UPDATE arrays SET data = zeroblob(length(data))", "fails its checksum"),
        ("DELETE FROM changes WHERE number = 1", "last change is missing"),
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
        os.truncate(file, 9000)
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


def test_a_folder_of_the_last_release_opens_with_its_edits(tmp_path):
    folder = shutil.copytree(RELEASED / "v1-output", tmp_path / "run") / "found"
    project = Project(folder, cache=tmp_path / "cache")
    written = sheet(project)
    assert confirmed(project) == {"red-100.png": "moon"}
    assert labels(project) == written.label.to_dict()
    assert list(project.table().confidence[:3].round(4)) == [
        *map(float, written.confidence[:3])
    ]
    succeed("export", folder, tmp_path / "sorted")
    assert [file.name for file in (tmp_path / "sorted/moon").iterdir()] == [
        "red-100.png"
    ]
    project.label({"blue-100.png": "sail"})  # Only now are the images encoded.
    assert labels_of(project, "blue") == {"sail"}
    assert labels(Project(folder))["red-100.png"] == "moon"


def test_the_first_project_format_opens_with_its_history(tmp_path):
    project = Project(shutil.copytree(RELEASED / "project", tmp_path / "found"))
    assert confirmed(project)["dog-0.png"] == "dog"
    assert labels_of(project, "eel") == {"eel"}
    assert (project.accuracy().checked, project.table().batch.max()) == (3, 2)
    assert [project.undo() for _ in range(2)] == ["label 3 images", "add 24 images"]
