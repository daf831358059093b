"""``crow discover`` and ``crow predict``, with the smallest real backbone."""

import csv
import errno
import os
import runpy
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
from pictures import draw, draw_source, draw_target, fail, succeed
from PIL import Image
from workflow import REPOSITORY

import crowlib
from crowlib.artifacts.model import Backbone, write_discovery
from crowlib.data.csvfiles import read_own_csv
from crowlib.project.discovery import outputs
from crowlib.project.store import folder as output

KNOWN = {"007": "red", "=1+1": "green", "Novel_1": "blue"}
SIZES = {"red": 8, "green": 8, "blue": 8, "yellow": 8, "black": 11}
NAMES = {kind: name for name, kind in KNOWN.items()}
NAMES |= {"black": "novel_2", "yellow": "novel_3"}
SMALL = "--backbone", "dinov2-small"
ODD = os.fsdecode(b"red-caf\xe9, [1].PNG")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two folders, and a first run on them in ``first``."""
    home = tmp_path_factory.mktemp("my photos")
    draw_source(home / "source", KNOWN, per_class=4)
    (home / "source/007/empty.jpg").touch()
    (home / "source/nothing").mkdir()
    draw_target(home / "target/day 1", SIZES)
    draw(home / "target" / ODD, "red", 99)
    (home / "target/broken.jpg").write_text("<html>")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        (home / "said.txt").write_text(succeed(*command(home, home / "first")))
        yield home


@pytest.fixture(scope="module", autouse=True)
def model_hub_stays_put():
    """The hub fixes its cache's place on import, which must precede our override."""
    from huggingface_hub import constants

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", constants.HF_HOME)
        yield


@pytest.fixture
def out(home, tmp_path):
    return shutil.copytree(home / "first", tmp_path / "out")


def command(home, out, *options):
    folders = home / "source", home / "target"
    return "discover", *folders, "--out", out, *SMALL, *(options or ["--classes", 5])


def labels(path):
    return {row["path"]: row["label"] for row in read_own_csv(path)}


def expected(paths):
    return {path: NAMES[Path(path).name.split("-")[0]] for path in paths}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_predictions(home):
    rows = read_own_csv(home / "first/predictions.csv")
    found = labels(home / "first/predictions.csv")
    assert list(rows[0])[:5] == ["path", "label", "novel", "confidence", "novelty"]
    assert len(rows) == 44
    assert {ODD, "day 1/red-100.png"} < set(found)
    assert found == expected(found)
    for row in rows:
        assert row["novel"] == ("false" if row["label"] in KNOWN else "true")
        assert 0.2 < float(row["confidence"]) <= 1
        assert (float(row["novelty"]) > 0.5) == (row["novel"] == "true")
    assert b",'=1+1," in (home / "first/predictions.csv").read_bytes()


def test_skipped_files_and_summary(home):
    with (home / "first/skipped.csv").open() as file:
        assert list(csv.reader(file)) == [
            ["path", "reason"],
            ["broken.jpg", "not an image in a known format"],
            [str(home / "source/007/empty.jpg"), "empty file"],
        ]
    said = (home / "said.txt").read_text()
    assert "2 new classes among 44 images" in said
    assert "25 images went to 3 of your 3 known classes" in said
    assert 'lack of a readable image: "nothing"' in said


def test_a_second_run_needs_no_backbone(home, out):
    arguments = map(str, command(home, out, "--method", "crow"))
    python = [sys.executable, "-X", "importtime", "-m", "crowlib"]
    done = subprocess.run([*python, *arguments], capture_output=True, text=True)
    assert "started from an estimated" in done.stdout, done.stderr[-2000:]
    assert " torch\n" not in done.stderr
    assert sorted(contents(out)) == sorted(
        [".crow-folders", ".crow-lock", "project.db", *output.RESULTS]
    )


def test_a_list_gives_the_same_result_as_folders(home, out):
    rows = [f"source\\{name}\\{n}.png;{name}" for name in KNOWN for n in range(4)]
    (home / "list.csv").write_text("\n".join(["Path;Label", *reversed(rows)]))
    succeed("discover", home / "list.csv", *command(home, out)[2:])
    assert (
        contents(out)["predictions.csv"] == contents(home / "first")["predictions.csv"]
    )


def test_python_gives_the_same_result(home):
    source, target = (
        crowlib.embed_folder(home / name, backbone="dinov2-small")
        for name in ("source", "target")
    )
    model = crowlib.CROWPlus(5).fit(source.features, source.labels, target.features)
    names = dict(zip(target.paths, model.label_names_[model.labels_], strict=True))
    assert names == labels(home / "first/predictions.csv")
    written = [
        float(row["novelty"]) for row in read_own_csv(home / "first/predictions.csv")
    ]
    np.testing.assert_allclose(model.novelty(target.features), written, atol=1e-4)
    assert list(target.skipped) == ["broken.jpg"]


def test_the_example(home, monkeypatch, capsys):
    small = partial(crowlib.embed_folder, backbone="dinov2-small")  # These are cached.
    monkeypatch.setattr(crowlib, "embed_folder", small)
    monkeypatch.setattr(
        sys, "argv", ["", str(home / "source"), str(home / "target/day 1")]
    )
    runpy.run_path(str(REPOSITORY / "examples/two_folders.py"))
    assert {"red-100.png 007", "green-100.png =1+1"} < {
        *capsys.readouterr().out.split("\n")
    }


def test_a_rerun_keeps_corrected_results_usable(home, out, tmp_path):
    edited = contents(out)["predictions.csv"].replace(b"novel_3", b"hexagon")
    (out / "predictions.csv").write_bytes(edited)
    assert str(out / "earlier-1") in succeed(*command(home, out))
    assert (out / "earlier-1/predictions.csv").read_bytes() == edited
    succeed("export", out / "earlier-1", tmp_path / "sorted")
    assert len(list((tmp_path / "sorted/hexagon").iterdir())) == 8


def test_someone_elses_files_are_not_overwritten(home, tmp_path):
    (tmp_path / "model.h5").write_text("mine")
    succeed(*command(home, tmp_path))
    assert (tmp_path / "earlier-1/model.h5").read_text() == "mine"


def test_output_and_source_inside_the_target(tmp_path, home):
    draw_source(tmp_path / "labelled", {"a": "red", "A": "green"}, per_class=1)
    draw_target(tmp_path, {"red": 2, "green": 2, "black": 1})
    draw(tmp_path / "out/sorted/a/copy.png", "red", 100)
    options = "--out", tmp_path / "out", "--classes", 3, "--method", "crow"
    said = succeed("discover", tmp_path / "labelled", tmp_path, *SMALL, *options)
    found = labels(tmp_path / "out/predictions.csv")
    assert len(found) == 5
    assert (found["red-100.png"], found["green-100.png"]) == ("a", "A")
    for part in ("leaves out 3 images", "only in letter case", "fewer than 3 examples"):
        assert part in said


def test_a_second_writer_is_refused(home, out):
    before = contents(out)
    with output.staging(out):
        arguments = [sys.executable, "-m", "crowlib", *map(str, command(home, out))]
        done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 1
    assert "another crow discover is writing" in done.stderr
    assert contents(out) == before


def test_ctrl_c_leaves_earlier_results_whole(home, out, monkeypatch):
    before = contents(out)
    monkeypatch.setattr(
        outputs, "build_model", lambda *_, **__: signal.raise_signal(signal.SIGINT)
    )
    assert "interrupted" in fail(*command(home, out, "--classes", 4))
    assert contents(out) == before


def test_a_full_disk_leaves_earlier_results_whole(home, out, monkeypatch):
    def overflow(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(out)
    monkeypatch.setattr(outputs, "write_discovery", overflow)
    assert "the disk is full" in fail(*command(home, out, "--classes", 4))
    assert contents(out) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--classes", 0], "whole number from 1 to 45"),
        (["--classes", 45], "whole number from 1 to 44"),
        (["--classes", "many"], "invalid int value"),
        (["--method", "gcd"], "no model that can label new images"),
        (["--backbone", "dinov2-smal"], "did you mean 'dinov2-small'"),
        (["--seed", -1], "--seed must be"),
        (["--out", "/dev/null/out"], "cannot write to /dev/null/out"),
        (["--out", __file__], "must name a folder"),
        (["--cache", __file__], "cannot make the cache folder"),
    ],
)
def test_bad_options(home, out, options, cause):
    before = contents(out)
    assert cause in fail(*command(home, out, *options))
    assert contents(out) == before


def test_targets_without_images(home, tmp_path):
    arguments = "discover", home / "source", tmp_path, "--out", tmp_path / "out"
    arguments += SMALL
    assert "holds no images" in fail(*arguments)
    (tmp_path / "a.jpg").touch()
    assert "can be read: a.jpg (empty file)" in fail(*arguments)


def test_predict_repeats_the_run(home, out, tmp_path):
    succeed("predict", out, home / "target", "--out", tmp_path / "again.csv")
    rows = read_own_csv(tmp_path / "again.csv")
    assert [row.pop("unfamiliar") for row in rows].count("true") <= 2
    for row, first in zip(rows, read_own_csv(out / "predictions.csv"), strict=True):
        assert row.items() <= first.items()
    assert read_own_csv(tmp_path / "again.skipped.csv")[0]["path"] == "broken.jpg"


def test_predict_labels_new_images_and_flags_strangers(out, tmp_path):
    more = draw_target(tmp_path / "more", {"red": 1, "black": 1}, start=200)
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    Image.fromarray(noise).save(more / "noise.png")
    succeed("predict", out, more, "--out", tmp_path / "more.csv")
    black, noise, red = read_own_csv(tmp_path / "more.csv")
    assert (black["label"], red["label"]) == ("novel_2", "007")
    assert [row["unfamiliar"] for row in (black, noise, red)] == [
        "false",
        "true",
        "false",
    ]


def test_a_blank_picture_is_not_labelled_with_confidence(home, out, tmp_path):
    target = shutil.copytree(home / "target", tmp_path / "target")
    Image.new("RGB", (64, 64), "grey").save(target / "blank.png")
    succeed("discover", home / "source", target, "--out", tmp_path / "new", *SMALL)
    succeed("predict", out, target / "blank.png", "--out", tmp_path / "later.csv")
    for name in ("new/predictions.csv", "later.csv"):
        row = read_own_csv(tmp_path / name)[0]
        assert (row["path"], float(row["confidence"]) < 0.5) == ("blank.png", True)


def test_no_new_class_has_a_caveat_unless_the_checks_pass(home, tmp_path):
    arguments = "discover", home / "source", home / "target", "--out", tmp_path / "out"
    said = succeed(*arguments, *SMALL, "--classes", 3)
    assert "No new class among 44 images, but some may have been missed" in said
    assert "Unsure: " in said
    known = draw_target(tmp_path / "known", {"red": 11, "green": 11, "blue": 11})
    said = succeed("discover", home / "source", known, "--out", tmp_path / "out")
    assert "No new class among 33 images." in said
    assert "Unsure" not in said


def test_predict_protects_the_runs_files(home, out):
    arguments = "predict", out, home / "target", "--out"
    assert "may hold your corrections" in fail(*arguments, out / "predictions.csv")
    assert "ends in .csv" in fail(*arguments, out / "model.h5")


def test_models_that_cannot_be_used(home, out, tmp_path):
    arguments = (
        "predict",
        out / "model.h5",
        home / "target",
        "--out",
        tmp_path / "a.csv",
    )
    other = Backbone("dinov2-small", "other")
    model, target = output.open_model(out)
    write_discovery(out / "model.h5", replace(model, backbone=other), target, {}, {})
    assert "other weights or preprocessing" in fail(*arguments)
    with h5py.File(out / "model.h5", "r+") as file:
        file["classifier/prototypes"][0, 0] = 0
    assert "model.h5 is damaged" in fail(*arguments)
    with h5py.File(out / "model.h5", "r+") as file:
        file.attrs["format_version"] = 99
    assert "from a newer crow" in fail(*arguments)
    os.truncate(out / "model.h5", 3000)
    assert "truncated or not an HDF5 file" in fail(*arguments)
    assert "Run crow discover again" in fail("predict", out, *arguments[2:])
    (out / "model.h5").unlink()
    succeed("predict", out, *arguments[2:])  # The project has its own copy.


def test_inspect_explains_the_model(out):
    text = succeed("inspect", out / "model.h5")
    assert "Classes (5) 007, =1+1, Novel_1, novel_2, novel_3" in text
    assert "(4 of 4 source images)" in text
