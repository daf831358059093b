"""Class folders, list files and .npz files."""

import os

import numpy as np
import pytest

from crowlib.core.errors import CrowError
from crowlib.data.labelled import list_domain
from crowlib.data.precomputed import list_npz, read_npz_features


def touch(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(b"pixels")


@pytest.mark.parametrize("inner", ["", "images/"])
def test_class_folders(tmp_path, inner):
    names = ["007/a.JPG", "cafe\u0301/deep/b.png", "007/notes.txt", ".cache/c.png"]
    touch(tmp_path / "lab", *(inner + name for name in names))
    found = list_domain(tmp_path, "lab", None)
    assert found.labels == ["007", "caf\u00e9"]
    assert found.files.paths == [inner + name for name in names[:2]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["lab/ant/a.dng"], "has no images: crow cannot read ant/a.dng"),
        (["lab/ant/a.png", "lab/b.png"], "outside any class folder: b.png"),
        (["lab/notes.txt"], "has no images"),
        (["other/ant/a.png"], "domain 'lab' is missing"),
    ],
)
def test_bad_folders(tmp_path, files, message):
    touch(tmp_path, *files)
    with pytest.raises(CrowError, match=message):
        list_domain(tmp_path, "lab", None)


def test_every_kind_of_change_alters_the_digest(tmp_path):
    touch(tmp_path, "lab/ant/deep/a.png", "lab/ant/b.png")
    image = tmp_path / "lab/ant/deep/a.png"

    def digest():
        return list_domain(tmp_path, "lab", None).digest()

    def replace_keeping_size_and_time():
        before, other = image.stat(), tmp_path / "other"
        other.write_bytes(b"PIXELS")
        while image.stat().st_ctime_ns == before.st_ctime_ns:  # Until the clock ticks.
            image.write_bytes(other.read_bytes())
            os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))

    digests = [digest()]
    assert digest() == digests[0]
    for change in (
        replace_keeping_size_and_time,
        lambda: touch(tmp_path, "lab/ant/deep/c.png"),
        image.unlink,
    ):
        change()
        digests.append(digest())
    assert len(set(digests)) == 4


@pytest.mark.parametrize(
    "text",
    [
        "lab/ant/a 1.png 5\nlab/bee/b.png 2\n",
        "\ufefflab\\ant\\a 1.png\t5 \r\n\r\n./lab/bee/b.png  2",
        '"ant/a 1.png" 5\nbee/b.png 2\n',
    ],
)
def test_list_files_name_classes_by_folder(tmp_path, text):
    touch(tmp_path, "lab/ant/a 1.png", "lab/bee/b.png", "lab/bee/unlisted.png")
    (tmp_path / "lab.txt").write_bytes(text.encode())
    found = list_domain(tmp_path, "lab", None)
    assert found.labels == ["ant", "bee"]
    assert found.files.paths == ["ant/a 1.png", "bee/b.png"]
    assert found.files.root == tmp_path.resolve() / "lab"


def test_lists_of_one_flat_folder_name_classes_by_index(tmp_path):
    touch(tmp_path, "all/a.png", "all/b.png")
    (tmp_path / "lab.txt").write_text("all/a.png 10\nall/b.png 0\n")
    order = list("abcdefghijk")
    assert list_domain(tmp_path, "lab", order).labels == ["k", "a"]
    assert list_domain(tmp_path, "lab", None).labels == ["10", "0"]


def test_a_relabelled_line_takes_its_name_from_another_list(tmp_path):
    touch(tmp_path, "ant/a.png", "ant/b.png", "bee/c.png")
    (tmp_path / "lab.txt").write_text("ant/a.png 0\nbee/c.png 1\n")
    (tmp_path / "sea.txt").write_text("ant/a.png 0\nant/b.png 1\nbee/c.png 1\n")
    found = list_domain(tmp_path, "sea", None, ["lab", "sea"])
    assert found.labels == ["ant", "bee", "bee"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"ant/a.png 0\nant/a.png\n", "line 2: expected an image path"),
        (b"ant/a.png 0\nant/gone.png 0\n", "not in .*ant/gone.png"),
        (b"ant/a.png 0\nant/a.png 7\n", "index 7, but class_order has only 1"),
        ("ant/a.png 0".encode("utf-16"), "not UTF-8"),
        (b"\n", "lists no images"),
    ],
)
def test_bad_list_files(tmp_path, text, message):
    touch(tmp_path, "ant/a.png")
    (tmp_path / "lab.txt").write_bytes(text)
    with pytest.raises(CrowError, match=message):
        list_domain(tmp_path, "lab", ["ant"])


def test_npz_rows_are_normalised_at_any_scale(tmp_path):
    path = tmp_path / "lab.npz"
    np.savez(path, features=[[3e200, 4e200], [0, 1e-200]], labels=[b"a", b"b"])
    assert read_npz_features(path) == pytest.approx(np.array([[0.6, 0.8], [0, 1]]))
    assert list_npz(path).labels == ["a", "b"]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": [[1, 0], [np.nan, 1]]}, "row 1 has non-finite"),
        ({"features": [[0, 0], [1, 1]]}, "row 0 has only zeros"),
        ({"features": [1, 2]}, "2D array"),
        ({"features": np.eye(3)}, "3 feature rows but 2 labels"),
        ({"embeddings": np.eye(2)}, "no array 'features', only"),
        ({"features": np.eye(2), "labels": np.array(["a", None])}, "dtype=str"),
    ],
)
def test_bad_npz_files(tmp_path, arrays, message):
    np.savez(tmp_path / "lab.npz", **{"labels": ["a", "b"]} | arrays)
    with pytest.raises(CrowError, match=message):
        read_npz_features(tmp_path / "lab.npz")
