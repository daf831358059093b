"""Folders as people have them: with splits, nesting, clutter and closed doors."""

import errno
import os
import unicodedata

import imagecodecs
import numpy as np
import pytest
from image_samples import RGB, difference, drawing, encoded

from crowlib.core.errors import CrowError
from crowlib.core.locks import Timeout, holding
from crowlib.data.class_folders import read_class_folders
from crowlib.data.files import find_images
from crowlib.data.images import UnreadableImage, load_image
from crowlib.data.labelled import list_domain
from crowlib.data.precomputed import list_npz
from crowlib.data.spelling import Speller

NESTED = "fruit/apple/gala fruit/apple/fuji fruit/kiwi veg/leek"


def fill(root, folders):
    for folder in folders.split():
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / "1.jpg").write_bytes(b"pixels")
    return root


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        ("test/cat train/cat train/dog val/dog", "cat cat dog dog"),
        ("Testing/cat Training/dog Validation/ant", "cat dog ant"),
        ("seg_test/seg_test/cat seg_train/seg_train/dog", "cat dog"),
        ("train/cat train/dog", "cat dog"),
        ("images/train/cat images/valid/dog", "cat dog"),
        ("train/images/cat val/images/dog", "cat dog"),
        ("test train/cat train/dog", "- cat dog"),
        ("samples train/cat train/dog val/cat", "- cat dog cat"),
        ("cat/train cat/val dog/train", "cat cat dog"),
        ("cat/images dog/images", "cat dog"),
        ("bus/night train/day", "bus train"),
        ("bus test train", "bus test train"),
    ],
)
def test_splits_are_not_classes(tmp_path, folders, labels):
    found = read_class_folders(fill(tmp_path, folders))
    assert [label or "-" for label in found.labels] == labels.split()
    assert found.classes == sorted(set(labels.split()) - {"-"})
    assert not [*found.warnings("")]


def test_splits_without_class_folders_are_pointed_out(tmp_path):
    (warning,) = read_class_folders(fill(tmp_path, "train val")).warnings("")
    assert "are train, val, which look like parts of a data set" in warning


@pytest.mark.parametrize("around", ["", "train/"])
@pytest.mark.parametrize(
    ("level", "labels"),
    [
        (None, "fruit fruit fruit veg"),
        (1, "fruit fruit fruit veg"),
        (2, "apple apple kiwi leek"),
        (3, "fuji gala kiwi leek"),
        ("last", "fuji gala kiwi leek"),
    ],
)
def test_nested_folders(tmp_path, around, level, labels):
    fill(tmp_path / around, NESTED)
    found = read_class_folders(tmp_path, level=level)
    assert found.labels == labels.split()
    warnings = [*found.warnings("use --level")]
    assert len(warnings) == (level is None)
    for warning in warnings:
        assert "4 folders of images became 2 classes" in warning
        assert "use --level last" in warning


def test_a_level_that_is_not_there_and_a_name_that_is_there_twice(tmp_path):
    fill(tmp_path, "apple/red apple/green pepper/red")
    with pytest.raises(CrowError, match=r"2 levels of class folders.*no class level 3"):
        read_class_folders(tmp_path, level=3)
    found = read_class_folders(tmp_path, level=2)
    assert found.labels == ["green", "apple/red", "pepper/red"]
    assert "kept apart, as apple/red, pepper/red" in next(found.warnings(""))


def test_storage_systems_folders_are_not_data(tmp_path):
    clutter = """@Recycle #recycle #snapshot/cat ~snapshot @Recently-Snapshot RECYCLER
        Recycler $Recycle.Bin $RECYCLE.BIN $recycle.bin cat/@eaDir @__thumb __macosx
        a.photoslibrary/resources/derivatives a.photoslibrary/resources/renders
        b.photolibrary/Thumbnails Previews.lrdata/0"""
    wanted = "a.photoslibrary/originals/0 b.photolibrary/Masters cat recycled snapshot"
    fill(tmp_path, f"{clutter} {wanted}")
    assert find_images(tmp_path).paths == [f"{name}/1.jpg" for name in wanted.split()]
    assert find_images(tmp_path / "a.photoslibrary").paths == ["originals/0/1.jpg"]
    assert len(read_class_folders(tmp_path).classes) == 5


def test_no_image_vanishes_for_its_extension(tmp_path):
    def saved(kind, **options):
        return encoded(drawing(), kind, **options)

    read = {
        "a.jp2": saved("JPEG2000"),
        "a.mpo": saved("MPO", save_all=True, append_images=[drawing("red")]),
        "a.HIF": saved("HEIF"),
        "a.jxl": imagecodecs.jpegxl_encode(RGB, lossless=True, effort=1),
        "a.tga": saved("TGA"),
        "a.pcx": saved("PCX"),
        "IMG_1": saved("JPEG"),
        "2024.01.05": saved("PNG"),
        "a.jpg_large": saved("WEBP"),
    }
    skipped = {
        "a.dng": (saved("TIFF"), "camera RAW"),
        "a.CR3": (b"\0\0\0\x18ftypcrx ", "camera RAW"),
        "a.svg": (b"<svg/>", "vector drawing"),
        "a.nii.gz": (b"\x1f\x8b", "scientific"),
        "IM0001": (bytes(128) + b"DICM", "DICOM"),
    }
    ignored = {"README": b"BMW photos", "a.jpg.bak": saved("JPEG"), "a.txt": b"P1 2 3"}
    for name, data in (read | {n: s[0] for n, s in skipped.items()} | ignored).items():
        (tmp_path / name).write_bytes(data)
    os.mkfifo(tmp_path / "pipe")
    assert find_images(tmp_path).paths == sorted(read | skipped)
    for name in read:
        assert difference(tmp_path / name, RGB) < 5
    for name, (_, reason) in skipped.items():
        with pytest.raises(UnreadableImage, match=reason):
            load_image(tmp_path / name)


@pytest.fixture
def closed_folders(monkeypatch):
    """Folders named ``closed`` cannot be listed, not even by root."""
    scandir = os.scandir

    def refusing(path):
        if str(path).endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)


def test_an_unreadable_folder_is_listed_and_the_scan_goes_on(tmp_path, closed_folders):
    fill(tmp_path, "a b/closed c")
    assert find_images(tmp_path).paths == ["a/1.jpg", "b/closed/", "c/1.jpg"]
    with pytest.raises(
        UnreadableImage, match="folder cannot be read: Permission denied"
    ):
        load_image(tmp_path / "b/closed/")
    with pytest.raises(CrowError, match="cannot read the folder"):
        find_images(tmp_path / "b/closed")


def test_a_domain_warns_of_classes_without_an_image(tmp_path, closed_folders):
    lab = fill(tmp_path / "lab", "train/ant train/ant/closed train/closed val/ant")
    for name in ("train/bee/notes.txt", "val/fly/1.dng", "logo.svg", "meta/x/a.json"):
        (lab / name).parent.mkdir(parents=True, exist_ok=True)
        (lab / name).write_text("text")
    found = list_domain(tmp_path, "lab", None)
    assert found.files.paths == [
        "train/ant/1.jpg",
        "train/ant/closed/",
        "val/ant/1.jpg",
    ]
    assert found.labels == ["ant"] * 3
    assert found.warnings == (
        f"{lab} has an empty class, which is left out: bee, closed, fly",
        f"in {lab}, crow cannot read logo.svg, train/closed/, val/fly/1.dng",
    )


@pytest.mark.parametrize("typed", ["NFC", "NFD", "NFKC", "NFKD"])
@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC"), ("NFD", "NFD")])
def test_a_listed_path_meets_its_file_in_any_normal_form(tmp_path, forms, typed):
    parts = [*map(unicodedata.normalize, forms, ["café", "crème ﬁn.jpg"])]
    (tmp_path / "lab" / parts[0]).mkdir(parents=True)
    (tmp_path / "lab").joinpath(*parts).touch()
    line = unicodedata.normalize(typed, "lab/café/crème ﬁn.jpg 0")
    (tmp_path / "lab.txt").write_text(line, encoding="utf-8")
    found = list_domain(tmp_path, "lab", None)
    assert (found.files.paths, found.labels) == (["/".join(parts)], ["café"])


def test_two_files_that_differ_only_in_form(tmp_path):
    names = "\xe9e\u0301", "e\u0301\xe9"
    for name in names:
        (tmp_path / name).touch()
    assert [Speller().find(tmp_path, name) for name in names] == [*names]
    with pytest.raises(CrowError, match="could be any of"):
        Speller().find(tmp_path, "\xe9\xe9")


def test_whole_numbers_are_one_class_whatever_their_type(tmp_path):
    def labels(values):
        np.savez(tmp_path / "a.npz", labels=values)
        return list_npz(tmp_path / "a.npz").labels

    assert labels([0, 0, 12]) == labels([0.0, -0.0, 12.0]) == ["0", "0", "12"]
    assert labels(np.array([0.1, 2], "f4")) == ["0.1", "2"]
    assert labels(["0", "0.0"]) == ["0", "0.0"]
    with pytest.raises(CrowError, match="no value in row 1"):
        labels([0, np.nan])


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_locks(tmp_path, monkeypatch, caplog, number):
    with holding(tmp_path / "lock") as locked:
        assert locked
        with pytest.raises(Timeout), holding(tmp_path / "lock", wait=False):
            pass

    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    with holding(tmp_path / "lock") as locked:
        assert not locked
    assert "has no locks" in caplog.text
