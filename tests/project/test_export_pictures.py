"""A loader gets the picture that crow saw, and an export into SOURCE fits its layout."""

import os
import unicodedata

import numpy as np
import pytest
from awkward_project import PLACE, make_project, recognise
from pictures import draw_source, draw_target, succeed
from PIL import Image
from projects import labels
from tiny_models import write_tiny_dinov2

from crowlib import CrowError, Project
from crowlib.project.export import run, writing
from crowlib.project.inputs.source import read_source


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("awkward"))


def images_in(out):
    return [
        f
        for f in out.rglob("*")
        if f.is_file() and f.suffix not in (".json", ".jsonl", ".xml")
    ]


@pytest.mark.parametrize("link", [False, True])
def test_imagefolder_gets_every_picture_and_one_numbering(awkward, tmp_path, link):
    from torchvision.datasets import ImageFolder

    (project, seen), found = awkward, {}
    done = project.export(tmp_path / "out", split="60/20/20", link=link)
    for side in ("train", "val", "test"):
        rows = ImageFolder(tmp_path / "out" / side, allow_empty=True)
        assert len(rows) == done.sides[side] > 0
        found |= {recognise(picture, seen): number for picture, number in rows}
    order = sorted(done.folders, key=done.folders.get)
    assert {name: order[number] for name, number in found.items()} == labels(project)
    assert done.n_converted == 11 + link
    assert sum(f.is_symlink() for f in images_in(tmp_path / "out")) == 9 * link


@pytest.mark.parametrize(
    "name", ["huggingface", "ultralytics", "fiftyone", "label-studio"]
)
def test_no_place_is_given_away(awkward, tmp_path, name, monkeypatch):
    project, seen = awkward
    project.export(tmp_path / "out", name)
    files = images_in(tmp_path / "out")
    assert {recognise(Image.open(f).convert("RGB"), seen) for f in files} == seen.keys()
    assert {file.suffix for file in files} == {".jpg", ".JPG", ".png"}
    assert not any(PLACE in file.read_bytes() for file in files)
    (stripped,) = (file for file in files if file.name == "gps.JPG")
    assert np.array_equal(Image.open(stripped), seen["gps.JPG"])
    monkeypatch.setattr(run, "rewritten", lambda *_, **__: pytest.fail("decoded again"))
    assert project.export(tmp_path / "out", name).n_present == len(seen)


def test_plain_class_folders_keep_the_originals(awkward, tmp_path):
    project, _ = awkward
    project.export(tmp_path / "out")
    originals = sorted(
        f.read_bytes() for f in (project.folder.parent / "photos").iterdir()
    )
    assert sorted(f.read_bytes() for f in images_in(tmp_path / "out")) == originals
    assert sum(PLACE in content for content in originals) == 6


def test_a_killed_export_leaves_nothing_behind(awkward, tmp_path, monkeypatch):
    (project, seen), out, copy_file = awkward, tmp_path / "out", writing.copy_file

    def killed(image, path, *content):
        if image.name == "turned.jpg":
            path.with_name(f".{path.name}.0123abcd.tmp").write_text("half")
            raise KeyboardInterrupt
        copy_file(image, path, *content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "copy_file", killed)
        project.export(out, "label-studio")
    (mine := out / ".notes.0123abcd.tmp").write_text("mine")
    project.export(out, "huggingface")
    assert {file.name for file in out.iterdir()} == {"train", mine.name}
    assert len(images_in(out / "train")) == len(seen)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_dinov2(tmp_path_factory.mktemp("weights"))


def discover(home, weights, *options):
    draw_target(home / "unsorted", {"red": 3, "green": 3, "blue": 3})
    options += (
        "--backbone",
        "dinov2-small",
        "--weights",
        weights,
        "--cache",
        home / "cache",
    )
    succeed(
        "discover", home / "known", home / "unsorted", "--out", home / "found", *options
    )
    return Project(home / "found", cache=home / "cache")


@pytest.mark.parametrize(
    "wrappers", [[""], ["images"], ["train"], ["train", "test", "val"]]
)
def test_examples_join_their_class_folders(tmp_path, weights, wrappers):
    known, fox = tmp_path / "known", unicodedata.normalize("NFD", "räv")
    for wrapper in wrappers:
        draw_source(known / wrapper, {fox: "red", "Apis sp.": "green"}, per_class=2)
    project = discover(tmp_path, weights)
    answers = {"red-100.png": "räv", "green-100.png": "Apis sp.", "blue-100.png": "a:b"}
    project.label(answers)
    for n_copied in (3, 0):
        assert project.export(known, confirmed=True).n_copied == n_copied
    assert sorted(os.listdir(known / wrappers[0])) == ["Apis sp.", "a_b", fox]  # noqa: PTH208
    assert set(read_source(known).labels) == {"räv", "Apis sp.", "a_b"}


def test_examples_join_nested_class_folders(tmp_path, weights):
    known = tmp_path / "known"
    draw_source(known, {"round/disc": "red", "edgy/square": "green"}, per_class=2)
    project = discover(tmp_path, weights, "--class-level", "2")
    project.label(
        {"red-100.png": "disc", "green-100.png": "square", "blue-100.png": "sail"}
    )
    with pytest.raises(CrowError, match="the new class 'sail' could go into"):
        project.export(known, confirmed=True)
    (known / "edgy/sail").mkdir()
    project.export(known, confirmed=True)
    added = {str(file.parent.relative_to(known)) for file in known.rglob("*-100.png")}
    assert added == {"round/disc", "edgy/square", "edgy/sail"}
