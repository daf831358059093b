"""More images, moved images, duplicates, and the further ways into a project."""

import shutil

import numpy as np
import pytest
from pictures import draw, draw_source, draw_target, fail, succeed
from projects import KINDS, labels, labels_of, save_features, truth
from tiny_models import write_tiny_dinov2

from crowlib import Project
from crowlib.data.csvfiles import read_own_csv
from crowlib.features import encoder


def test_a_batch_gets_the_names_so_far_and_its_own_new_class(project, tmp_path):
    project.label({"dog-0.png": "dog"})
    before = labels(project)
    later = save_features(
        tmp_path / "later/b.npz", ["ant", "dog", "eel", "gnu"], 10, 50
    )
    assert "Found 1 new class among them: novel_4" in succeed(
        "add", project.folder, later
    )
    assert before.items() <= labels(project).items()
    for kind, name in {"ant": "ant", "dog": "dog", "gnu": "novel_4"}.items():
        assert labels_of(project, kind) == {name}
    assert labels_of(project, "eel") == {before["eel-0.png"]}
    assert project.table().batch.value_counts().to_dict() == {1: 72, 2: 40}
    assert project.add(later).n_present == 40
    project.undo()
    assert labels(project) == before


def test_a_batch_of_nothing_but_new_classes(project, tmp_path):
    added = project.add(save_features(tmp_path / "later/b.npz", ["gnu", "hen"], 12))
    assert added.new_classes == ["novel_4", "novel_5"]
    assert (
        sorted([*labels_of(project, "gnu"), *labels_of(project, "hen")])
        == added.new_classes
    )


@pytest.mark.parametrize("size", [1, 8])
def test_a_batch_with_nothing_new_and_names_that_are_taken(project, tmp_path, size):
    added = project.add(save_features(tmp_path / "later/b.npz", ["fox"], size))
    assert (added.paths[0], added.new_classes) == ("b/fox-0.png", [])
    assert len(labels_of(project, "fox")) == 1


def test_duplicates_are_marked_and_stay_on_one_side(project, tmp_path):
    rows = np.load(tmp_path / "photos/target.npz")["features"]
    rows[36:] += 0.005 * np.random.default_rng(0).standard_normal(rows[36:].shape)
    np.savez(tmp_path / "copies.npz", features=rows)
    assert project.add(tmp_path / "copies.npz").n_duplicates == 72
    table = project.table()
    assert list(table.duplicate_of) == [None] * 72 + list(table.path[:72])
    for path in table.path[72:]:
        (tmp_path / path).touch()
    project.export(tmp_path / "all.csv", "csv", split="50/50")
    sides = [row["split"] for row in read_own_csv(tmp_path / "all.csv")]
    assert sides[:72] == sides[72:] and sides.count("val") == 72


def test_predict_uses_what_was_learned(project, tmp_path):
    project.label({f"{kind}-0.png": kind for kind in KINDS[:6]})
    later = save_features(tmp_path / "later/b.npz", KINDS[:7], 4, 50)
    succeed("predict", project.folder, later, "--out", tmp_path / "a.csv")
    for row in read_own_csv(tmp_path / "a.csv"):
        kind = truth(row["path"])
        assert row["unfamiliar"] == "true" if kind == "gnu" else row["label"] == kind
    project.label({"ant-1.png": "bee", "ant-2.png": "ant"})
    target = tmp_path / "photos/target.npz"
    succeed("predict", project.folder, target, "--out", tmp_path / "a.csv")
    assert read_own_csv(tmp_path / "a.csv")[1]["label"] == "bee"


@pytest.mark.parametrize(("kinds", "size"), [(6, 12), (1, 1), (2, 1)])
def test_grouping_without_a_source(tmp_path, kinds, size):
    target = save_features(tmp_path / "t.npz", KINDS[:kinds], size)
    said = succeed("discover", target, "--out", tmp_path / "found", "--cache", tmp_path)
    assert f"{kinds} group" in said
    assert "Known classes" not in (tmp_path / "found/report.html").read_text()
    assert "novel_1" in succeed("inspect", tmp_path / "found/model.h5")
    project = Project(tmp_path / "found")
    project.label({path: truth(path) for path in project.ask(kinds)})
    assert all(label == truth(path) for path, label in labels(project).items())
    project.add(save_features(tmp_path / "u.npz", ["ant"], 4, 50))
    assert labels_of(project, "ant") == {"ant"}


def test_features_that_do_not_fit(project, tmp_path):
    np.savez(wide := tmp_path / "wide.npz", features=np.eye(5))
    np.savez(twice := tmp_path / "twice.npz", features=np.eye(2), paths=["a", "a"])
    assert "32 features per image, but got 5" in fail("add", project.folder, wide)
    assert "must all differ" in fail("add", project.folder, twice)
    assert "give an .npz file" in fail("add", project.folder, tmp_path / "photos")


def test_moved_files_keep_their_labels_and_are_not_encoded_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "source", {"a": "red", "b": "green"}, per_class=2)
    target = draw_target(tmp_path / "target", {"red": 3, "green": 3})
    names = sorted(file.name for file in target.iterdir())
    (target / "list.csv").write_text("\n".join(["File", *names[1:]]))
    draw(tmp_path / "later/blue-0.png", "blue", 0)
    (tmp_path / "weights").mkdir()
    options = "--weights", write_tiny_dinov2(tmp_path / "weights"), "--cache", "cache"
    first = "discover", "source", "--out", "out", "target/list.csv", *options
    assert "--weights needs --backbone" in fail(*first)
    succeed(*first, "--backbone", "dinov2-small")
    succeed("add", "out", "later", *options)
    project = Project("out", cache="cache")
    project.label({"red-100.png": "moon", "blue-0.png": "sail"})
    assert list(labels(project)) == [*names[1:], "blue-0.png"]

    monkeypatch.setattr(encoder, "Encoder", None)
    (target / names[0]).unlink()
    shutil.move(target, "moved")
    (tmp_path / "moved/red-100.png").rename("moved/z.png")
    succeed("discover", "source", "moved", "--out", "out", *options)
    assert (labels(project)["z.png"], len(labels(project))) == ("moon", 6)
    (tmp_path / "later/blue-0.png").rename("later/y.png")
    assert project.add("later").moved == {"blue-0.png": "y.png"}
    assert labels(project)["y.png"] == "sail"
    assert all(file.exists() for file in project.files().values())
