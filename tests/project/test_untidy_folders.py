"""The command and `embed_folder` on untidy folders and disks, with a tiny backbone."""

import errno
import os
import tempfile

import numpy as np
import pytest
from damage import damaged_copies
from image_samples import ranging
from pictures import draw_source, draw_target, fail, succeed
from PIL import Image
from tiny_models import write_tiny_dinov2

import crowlib
from crowlib.data.csvfiles import read_own_csv
from crowlib.features import encoder
from crowlib.project.discovery import outputs

NESTED = {"warm/red": "red", "cold/green": "green", "cold/blue": "blue"}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_dinov2(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def command(tmp_path, weights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split in "train", "val":
        draw_source(tmp_path / "source" / split, NESTED, per_class=2)
    draw_target(tmp_path / "target", {"red": 4, "green": 4, "blue": 4})
    options = "--weights", weights, "--cache", "cache", "--classes", 3
    options += "--backbone", "dinov2-small"
    return "discover", "source", "target", "--out", "out", *options


def test_splits_nesting_and_unread_files(command, tmp_path):
    (tmp_path / "target/raw.NEF").write_bytes(b"II*\0")
    (tmp_path / "target/red-100.png").rename(tmp_path / "target/red-100")
    said = succeed(*command)
    assert "3 folders of images became 2 classes" in said
    assert "use --class-level last" in said
    assert "Classes (" in (text := succeed("inspect", "out/model.h5"))
    assert "cold, warm" in text
    assert "nested folders" not in succeed(*command, "--class-level", 2)
    assert "blue, green, red" in succeed("inspect", "out/model.h5")
    assert len(read_own_csv(tmp_path / "out/predictions.csv")) == 12
    (row,) = read_own_csv(tmp_path / "out/skipped.csv")
    assert row["path"] == "raw.NEF" and "camera RAW" in row["reason"]
    assert "must be a number from 1, or last" in fail(*command, "--class-level", 0)
    assert "no class level 3" in fail(*command, "--class-level", 3)


def test_embed_folder_reads_the_same_way(command, weights, tmp_path):
    options = {"backbone": "dinov2-small", "weights": weights, "cache": "cache"}
    with pytest.warns(UserWarning, match="set class_level to last"):
        assert set(crowlib.embed_folder("source", **options).labels) == {"cold", "warm"}
    grey = np.asarray(Image.open("target/red-100.png").convert("L")).copy()
    grey[0, :2] = grey[1:4, :3] = 0
    grey[-3:, -3:] = 255
    Image.fromarray(grey).save("source/val/warm/red/x.png")
    Image.fromarray(ranging(7000, 7510, "u2", grey)).save("source/val/warm/red/y.png")
    options |= {"class_level": "last", "scale_from": ["source"]}
    found = crowlib.embed_folder("source", **options)
    assert set(found.labels) == {"red", "green", "blue"}
    np.testing.assert_allclose(found.features[-1], found.features[-2], atol=1e-3)


def test_a_damaged_cache_changes_nothing_and_a_damaged_model_is_named(
    command, tmp_path
):
    succeed(*command)
    results = [tmp_path / "out" / name for name in ("predictions.csv", "report.html")]
    before = [path.read_bytes() for path in results]
    for seed in range(2):
        for path in filter(os.path.isfile, (tmp_path / "cache").rglob("*")):
            path.write_bytes([*damaged_copies(path.read_bytes(), 1 + 4 * seed)][-1])
        succeed(*command)
        assert [path.read_bytes() for path in results] == before
    model = tmp_path / "out/model.h5"
    for copy in damaged_copies(model.read_bytes(), 5):
        model.write_bytes(copy)
        assert "Run crow discover again" in fail(
            "predict", "out", "target", "--out", "a.csv"
        )
        text = fail("predict", model, "target", "--out", "a.csv", "--cache", "cache")
        assert f"{model} is damaged" in text and "restore it from a copy" in text


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_locks(command, tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    succeed(*command)
    assert len(read_own_csv(tmp_path / "out/predictions.csv")) == 12


@pytest.mark.parametrize("folder", ["out", "cache"])
def test_an_unwritable_folder_fails_before_the_work(command, monkeypatch, folder):
    make = tempfile.TemporaryFile

    def refusing(dir, **options):  # Permissions would not stop root.
        if dir.name == folder:
            raise PermissionError(errno.EACCES, "Permission denied", f"{dir}/tmp1234")
        return make(dir=dir, **options)

    monkeypatch.setattr(tempfile, "TemporaryFile", refusing)
    monkeypatch.setattr(encoder, "Encoder", None)
    assert f"cannot write to {folder}: Permission denied" in fail(*command)


def test_a_full_disk_names_the_file_that_the_user_asked_for(command, monkeypatch):
    def overflow():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        yield

    write = outputs.write_csv
    monkeypatch.setattr(outputs, "write_csv", lambda *a: write(*a[:2], overflow()))
    assert "while writing out/skipped.csv." in fail(*command)


def test_a_lack_of_memory_fails_the_run(command, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "crowlib.data.images.flattened", lambda _: np.empty(2**55, "u1")
    )
    text = fail(*command)
    assert "out of memory (while decoding" in text
    assert not (tmp_path / "out/skipped.csv").exists()


def test_embed_folder_takes_siglip_and_guesses_no_backbone(
    tmp_path, weights, monkeypatch
):
    draw_target(tmp_path / "images", {"red": 1})
    with pytest.raises(crowlib.CrowError, match="weights needs backbone"):
        crowlib.embed_folder(tmp_path / "images", weights=weights, cache=tmp_path)

    def refuse(spec):
        raise LookupError(spec.name)

    monkeypatch.setattr("crowlib.features.encoder.load_backbone", refuse)
    with pytest.raises(LookupError, match="siglip-base"):
        crowlib.embed_folder(tmp_path / "images", cache=tmp_path)
