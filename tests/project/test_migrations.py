"""Projects of earlier releases, and the repair of one whose database is lost."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from pictures import draw_source, draw_target, succeed
from projects import confirmed, discover, labels, labels_of, open_csv, save_features
from tiny_models import write_tiny_dinov2
from workflow import REPOSITORY

from crowlib import CrowError, Project
from crowlib.data.csvfiles import read_own_csv
from crowlib.methods.learning import posterior
from crowlib.project.store.export_records import read_draw, read_records

RELEASED = REPOSITORY / "tests/released"
STEPS = [
    *("discover", "label 1 image", "discover", "add 16 images"),
    *('rename "novel_2" to "eel"', 'merge "cat", "novel_3" into "cat"'),
    *('keep "dog" and "eel" apart', "label 2 images"),
    *('undo: merge "cat", "novel_3" into "cat"', 'merge "ant", "bee" into "ant"'),
    *("draw 4 images to check", "label 3 images", "label 2 images in predictions.csv"),
]
ANSWERS = {
    "dog-0.png": "dog",
    "gnu-50.png": "gnu",
    "bee-0.png": None,
    "bee-9.png": "moth",
}
ANSWERS |= {"bee-2.png": None, "ant-11.png": "ant"}


def released(name, tmp_path):
    return shutil.copytree(RELEASED / name, tmp_path / "found")


def shown(folder):
    return {
        r["path"]: r["label"] or None for r in read_own_csv(folder / "predictions.csv")
    }


@pytest.mark.parametrize("read_only", [False, True])
def test_format_1_opens_whole_whatever_the_learner(tmp_path, monkeypatch, read_only):
    folder = released("every-step", tmp_path)
    before, files = shown(folder), {f: f.read_bytes() for f in folder.iterdir()}
    monkeypatch.setattr(posterior, "HOLD", 100)
    monkeypatch.setattr(os, "access", lambda *_: not read_only)
    for project in (Project(folder), Project(folder)):
        assert labels(project) == before
        assert confirmed(project) == ANSWERS | {
            "fox-3.png": "vixen",
            "cat-2.png": "cat",
        }
        assert list(project.history().summary) == STEPS
        assert list(project.history().query("undone").step) == [5]
        found = project.accuracy()
        assert (found.checked, found.drawn) == (3, 4)
        assert [found.estimate, found.low] == pytest.approx(
            [0.68939, 0.15605], abs=1e-5
        )
    if read_only:
        assert {f: f.read_bytes() for f in folder.iterdir()} == files
        return
    with closing(sqlite3.connect(folder / "project.db")) as sql:
        (record,) = read_records(sql, folder).values()
        sides = read_draw(sql, [0.5, 0.5]).sides
        assert sql.execute("select count(*) from apart where present").fetchone() == (
            1,
        )
    assert len(record.files) == len(sides) == 72
    assert all(sides[d] == p.split("/")[0] for p, (d, _) in record.origins.items())
    with closing(sqlite3.connect(folder / "project.format-1.db")) as sql:
        assert sql.execute("select count(*) from changes").fetchone() == (12,)


def test_format_1_keeps_in_train_what_any_export_had_there(tmp_path):
    folder = released("every-step", tmp_path)
    with closing(sqlite3.connect(folder / "project.db", isolation_level=None)) as sql:
        first = json.loads(sql.execute("select body from exports").fetchone()[0])
        other = {"train": "val", "val": "train"}
        flipped = {d: other[side] for d, side in [*first["sides"].items()][:20]}
        second = json.dumps(first | {"sides": flipped})
        sql.execute("insert into exports values (?, ?)", [b"/gone/other", second])
    Project(folder)
    with closing(sqlite3.connect(folder / "project.db")) as sql:
        sides = read_draw(sql, [0.5, 0.5]).sides
    assert sides == first["sides"] | dict.fromkeys(flipped, "train")


def test_format_1_finds_an_export_that_moved_with_it(tmp_path):
    (out := tmp_path / "sorted").mkdir()
    assert Project(released("every-step", tmp_path)).last_export()["out"] == str(out)


def test_format_1_can_be_undone_to_its_start_and_redone(tmp_path):
    project = Project(released("every-step", tmp_path))
    last = labels(project)
    project.undo(9)
    assert "bee" in set(project.classes().name)
    project.undo()
    undone = [project.undo() for _ in range(4)]
    assert undone == [STEPS[n] for n in (12, 11, 9, 8)]
    assert labels_of(project, "fox") == {"cat"} and labels_of(project, "dog") == {"dog"}
    for _ in range(7):
        project.undo()
    assert set(labels(project).values()) == {
        "ant",
        "bee",
        "cat",
        "novel_1",
        "novel_2",
        "novel_3",
    }
    for _ in range(11):
        project.redo()
    assert labels(project) == last


def test_format_1_without_its_file_learns_the_labels_again(tmp_path):
    project = Project(released("project", tmp_path))
    assert confirmed(project)["dog-0.png"] == "dog"
    assert labels_of(project, "dog") == {"dog"} and labels_of(project, "eel") == {"eel"}
    assert (project.accuracy().checked, project.table().batch.max()) == (3, 2)
    assert [project.undo() for _ in range(2)] == ["label 3 images", "add 24 images"]


def test_a_damaged_database_of_format_1_is_left_alone(tmp_path):
    file = released("every-step", tmp_path) / "project.db"
    with closing(sqlite3.connect(file, isolation_level=None)) as sql:
        sql.execute("UPDATE changes SET body = replace(body, 'moth', 'math')")
    before = file.read_bytes()
    with pytest.raises(CrowError, match="fails its checksum"):
        Project(file.parent)
    assert file.read_bytes() == before


def test_version_0_1_opens_with_its_edits(tmp_path):
    folder = shutil.copytree(RELEASED / "v1-output", tmp_path / "run") / "found"
    before, project = shown(folder), Project(folder, cache=tmp_path / "cache")
    assert confirmed(project) == {"red-100.png": "moon"} and labels(project) == before
    written = [*map(float, open_csv(project).confidence[:3])]
    assert list(project.table().confidence[:3]) == written
    succeed("export", folder, tmp_path / "sorted")
    assert os.listdir(tmp_path / "sorted/moon") == ["red-100.png"]  # noqa: PTH208
    project.label({"blue-100.png": "sail"})  # Only now are the images encoded.
    assert labels_of(project, "blue") == {"sail"}
    assert labels(Project(folder))["red-100.png"] == "moon"


def test_a_repair_keeps_every_batch_and_gets_its_features_back(project, tmp_path):
    later = save_features(tmp_path / "later/b.npz", ["ant", "gnu"], 8)
    project.add(later)
    project.rename("bee", "hornet")
    project.label({"dog-0.png": "dog", "b/gnu-0.png": "gnu", "cat-0.png": None})
    columns = ["path", "label", "novel", "confidence", "confirmed", "batch"]
    before = project.table()[columns]
    (project.folder / "project.db").unlink()
    repaired = Project(project.folder)
    assert repaired.table()[columns].equals(before)
    repaired.label({"eel-0.png": "eel"})
    with pytest.raises(CrowError, match="no features"):
        repaired.ask()
    discover(tmp_path)
    assert repaired.add(later).paths == []
    assert list(repaired.table().path) == list(before.path)
    for kind, name in {
        "bee": "hornet",
        "dog": "dog",
        "eel": "eel",
        "gnu": "gnu",
    }.items():
        assert labels_of(repaired, kind) == {name}


def test_a_repair_finds_the_images_of_every_batch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "source", {"a": "red", "b": "green"}, per_class=2)
    draw_target(tmp_path / "june", {"red": 3, "green": 3})
    draw_target(tmp_path / "july", {"red": 2, "blue": 2})
    for number in (0, 1):  # Other pictures under names that are taken.
        shutil.copy(f"source/a/{number}.png", f"july/red-10{number}.png")
    options = "--cache", "cache", "--weights", write_tiny_dinov2(tmp_path / "weights")
    succeed(
        "discover",
        "source",
        "june",
        "--out",
        "out",
        "--backbone",
        "dinov2-small",
        *options,
    )
    succeed("add", "out", "july", *options)
    files = Project("out").files()
    (tmp_path / "out/project.db").unlink()
    repaired = Project("out", cache="cache")
    assert repaired.files() == files and len(repaired.ask(20)) == 10
    assert repaired.snapshot().pictures.image(0, "small")


def test_format_2_opens_whole(tmp_path):
    folder = released("format-2", tmp_path)
    before, project = shown(folder), Project(folder)
    assert labels(project) == before and len(confirmed(project)) == 5
    assert " ".join(project.history().kind) == (
        "discover label add rename apart split audit label"
    )
    assert (project.accuracy().checked, project.last_export()["split"]) == (3, "50/50")
    with closing(sqlite3.connect(folder / "project.db")) as sql:
        assert len(read_draw(sql, [0.5, 0.5]).sides) == 87
    assert project.counts("site").query("site == '007'").images.sum() == 15
    assert "only 3 of" in project.counts().attrs["uncorrected"]
    assert project.redo() == 'label 1 image as "fox"'
    while len(project.history()) > 1:
        project.undo()
    assert len(labels(project)) == 72 and not confirmed(project)
