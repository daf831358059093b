"""No file of the user's is lost, nothing leaks, and no guess passes for the truth."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from pictures import draw_source, draw_target, fail, succeed
from projects import confirmed, labels, save_features
from tiny_models import write_tiny_dinov2

from crowlib import CrowError, Project
from crowlib.core.privacy import EVERYONE, NOBODY, Readers, readers_of


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_dinov2(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def home(monkeypatch):
    """Two folders of images, in a place that every user can reach, unlike pytest's own."""
    before = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        (home := Path(name).resolve()).chmod(0o755)
        monkeypatch.chdir(home)
        draw_source(home / "labelled", {"disc": "red", "square": "green"}, per_class=3)
        draw_target(home / "unsorted", {"red": 4, "green": 4, "blue": 4})
        yield home
    os.umask(before)


@pytest.fixture
def discover(home, weights):
    def run(source="labelled", target="unsorted", out="found"):
        options = "--backbone", "dinov2-small", "--weights", weights, "--classes", 3
        succeed("discover", source, target, "--out", out, "--cache", "cache", *options)
        return Project(out, cache="cache")

    return run


def files_in(*folders):
    return sorted(
        f for folder in folders for f in Path(folder).rglob("*") if f.is_file()
    )


def open_to_others(*folders):
    return [file for file in files_in(*folders) if file.stat().st_mode & 0o077]


def test_who_can_reach_and_read_a_file(home):
    file, group = home / "unsorted/red-100.png", Readers(group=os.getegid())
    (home / "link.png").symlink_to(file)
    for folder_mode, file_mode, expected in [
        (0o755, 0o644, EVERYONE),
        (0o711, 0o444, EVERYONE),
        (0o750, 0o644, group),
        (0o755, 0o640, group),
        (0o755, 0o600, NOBODY),
        (0o744, 0o644, NOBODY),
    ]:
        file.parent.chmod(folder_mode), file.chmod(file_mode)
        assert readers_of([file]) == readers_of([home / "link.png"]) == expected


@pytest.mark.parametrize("private", ["unsorted", "unsorted/red-100.png"])
def test_private_images_have_private_outputs(home, discover, private):
    (home / private).chmod(0o700)
    project = discover()
    project.label({"red-100.png": "disc"})
    project.export("sorted"), project.export("tasks", "label-studio")
    succeed("predict", "found", "unsorted", "--out", "later/a.csv", "--cache", "cache")
    assert open_to_others("found", "later", "cache/features") == []
    hidden = {
        f.name for f in files_in("sorted", "tasks") if not f.stat().st_mode & 0o077
    }
    assert {"red-100.png", "tasks.json"} <= hidden
    assert ("red-101.png" in hidden) == (private == "unsorted")
    shown = len(open_to_others("cache/thumbnails"))
    assert shown < len(files_in("cache/thumbnails")) and (
        shown <= 6 or "red" in private
    )
    assert (home / "cache").stat().st_mode & 0o777 == 0o755


def test_public_images_stay_shared_until_a_mode_or_a_batch_says_otherwise(
    home, discover
):
    (home / "unsorted/red-100.png").chmod(0o444)
    (project := discover()).export("sorted")
    assert {f.stat().st_mode & 0o777 for f in files_in("found", "sorted")} == {0o644}
    for name in ("predictions.csv", "report.html"):
        (home / "found" / name).chmod(0o400)
    project.label({"red-100.png": "disc"})
    discover()
    for name in ("predictions.csv", "report.html"):
        assert (home / "found" / name).stat().st_mode & 0o777 == 0o600
    draw_target(home / "july", {"red": 2}, start=300).chmod(0o700)
    project.add("july")
    assert open_to_others("found") == []


def test_the_default_cache_is_private(home, monkeypatch):
    (cache := home / "default").mkdir()
    monkeypatch.setattr("crowlib.features.embedder.default_cache", lambda: cache)
    succeed("discover", save_features(home / "t/t.npz", ["ant"], 5), "--out", "found")
    assert cache.stat().st_mode & 0o777 == 0o700


def test_the_report_and_the_model_hold_no_absolute_path(home, weights):
    draw_source(home / "labelled/disc", {"a": "red", "b": "red"}, per_class=1)
    for empty in ("labelled/disc/empty.png", "unsorted/empty.png"):
        (home / empty).touch()
    (home / "list.csv").write_text("\n".join(map(str, files_in(home / "unsorted"))))
    options = (
        "--backbone",
        "dinov2-small",
        "--weights",
        shutil.copytree(weights, home / "w"),
    )
    for target in ("unsorted", "list.csv"):
        given = home / "labelled", home / target, "--out", home / "found"
        succeed("discover", *given, "--cache", "cache", *options)
        for name in ("report.html", "model.h5"):
            assert home.name.encode() not in (home / "found" / name).read_bytes()
        assert "labelled/disc/empty.png" in (home / "found/report.html").read_text()


def test_predict_replaces_only_its_own_output(home, discover):
    discover()
    command = "predict", "found", "unsorted", "--out", "labels.csv", "--cache", "cache"
    out, skipped = home / "labels.csv", home / "labels.skipped.csv"
    out.write_text("mine"), skipped.write_text("mine too")
    assert "labels.csv is in the way" in fail(*command)
    assert out.read_text() == "mine"
    out.unlink()
    succeed(*command), succeed(*command)
    (home / "unsorted/empty.png").touch()
    assert "labels.skipped.csv is in the way" in fail(*command)
    assert skipped.read_text() == "mine too"
    skipped.unlink()
    succeed(*command), succeed(*command)
    out.write_text(edited := out.read_text().replace("disc", "moon"))
    assert "has been changed since" in fail(*command)
    assert out.read_text() == edited


@pytest.mark.parametrize("options", [{}, {"link": True}, {"format": "fiftyone"}])
def test_an_export_inside_the_target_is_not_read_back_in(discover, options):
    (project := discover()).export("unsorted/sorted", **options)
    assert len(discover().table()) == len(discover(out="other").table()) == 12
    Path("unsorted/sorted/.crow-export").unlink()  # As an earlier release left it.
    assert project.add("unsorted").paths == [] and len(discover().table()) == 12


def test_only_confirmed_and_named_images_join_the_source(home, discover):
    project, before = discover(), files_in("labelled")
    for out in ("labelled", "labelled/more"):
        assert "--confirmed" in fail("export", "found", out)
    new = project.split("disc")
    project.label({"red-100.png": "disc", "blue-100.png": new, "blue-101.png": "sail"})
    for out, options, cause in [
        ("labelled/more", {}, "does not hold its class folders"),
        ("labelled", {"split": "50/50"}, "only class folders without a split"),
    ]:
        with pytest.raises(CrowError, match=cause):
            project.export(out, confirmed=True, **options)
    assert files_in("labelled") == before
    assert project.export("labelled", confirmed=True).n_unnamed == 1
    added = {str(file) for file in files_in("labelled") if file not in before}
    assert added == {"labelled/disc/red-100.png", "labelled/sail/blue-101.png"}


def test_an_export_into_the_source_removes_only_copies_whose_label_changed(discover):
    project = discover()
    project.label({"red-100.png": "disc", "red-101.png": "disc"})
    project.export("labelled", confirmed=True)
    project.undo()
    project.label({"green-100.png": "square"})
    assert labels(project)["red-100.png"] == "disc" and len(confirmed(project)) == 1
    assert project.export("labelled", confirmed=True).n_removed == 0
    project.label({"red-100.png": "moon"})
    project.label({"red-101.png": "disc"})
    assert project.export("labelled", confirmed=True).n_removed == 1
    copies = {str(file) for file in files_in("labelled") if "-" in file.name}
    assert copies == {
        f"labelled/{path}.png"
        for path in ("moon/red-100", "disc/red-101", "square/green-100")
    }


def test_an_export_above_the_source_does_not_write_into_it(home, discover):
    (home / "data").mkdir(), (home / "labelled").rename(home / "data/train")
    with pytest.raises(CrowError, match="the project's SOURCE"):
        discover("data/train").export("data", split="80/20")


def test_an_export_above_the_target_does_not_write_into_it(home, discover):
    Path("data").mkdir()
    discover(target=shutil.move("unsorted", "data/train"))
    assert "the project's TARGET" in fail("export", "found", "data", "--split", "80/20")
    assert len(files_in("data")) == 12


def test_a_repaired_project_still_knows_its_source(home, discover):
    discover()
    Path("found/project.db").unlink()
    assert "Add --confirmed" in fail("export", "found", "labelled")


def test_another_models_features_are_refused_and_new_classes_are_not(tmp_path):
    rng = np.random.default_rng(0)
    shared, centres = rng.standard_normal(256), rng.standard_normal((8, 256))

    def save(name, classes, order=slice(None)):
        labels = np.repeat(classes, 10)
        rows = shared + centres[labels] + 0.3 * rng.standard_normal((len(labels), 256))
        paths = [f"{name} {row}" for row in range(len(labels))]
        np.savez(tmp_path / name, features=rows[:, order], labels=labels, paths=paths)
        return tmp_path / f"{name}.npz"

    source, other = (
        save("source", [0, 1, 2]),
        save("other", [0, 1], rng.permutation(256)),
    )
    options = "--out", tmp_path / "found", "--cache", tmp_path / "cache"
    assert "another model's" in fail("discover", source, other, *options)
    succeed("discover", source, save("target", [0, 1, 2, 3]), *options)
    assert "another model's" in fail("add", options[1], other)
    assert "another model's" in fail(
        "predict", options[1], other, "--out", tmp_path / "a.csv"
    )
    assert "Added 30 images" in succeed("add", options[1], save("new", [5, 6, 7]))
