"""Input past a limit is refused by name before the work, and real sizes stay possible."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy
from pictures import fail
from scipy.sparse import csr_array

import crowlib
from crowlib.core import limits
from crowlib.core.arrays import check_size
from crowlib.core.errors import CrowError
from crowlib.data.files import find_images
from crowlib.data.labelled import list_domain
from crowlib.data.name_lists import read_names
from crowlib.data.precomputed import list_npz, read_unlabelled_npz
from crowlib.data.textfiles import read_text
from crowlib.experiment.config_files import read_config_file
from crowlib.project.inputs.source import read_source

MANY = range(10_001)
TEXTS = {
    "rows.csv": (lambda: "a\n" * 5_000_002, limits.ROWS),
    "mac.csv": (lambda: "a\r" * 5_000_002, limits.ROWS),
    "line.txt": (lambda: "ant\n" + "a" * 100_001, limits.LINE_BYTES),
    "header.csv": (lambda: "path,label" + "," * 50_000, limits.COLUMNS),
    "row.csv": (lambda: "path,label\na.png,b" + "," * 50_000, limits.COLUMNS),
    "tasks.json": (lambda: "[" + "{}," * 25_000_000, limits.VALUES),
    "names.txt": (lambda: "".join(f"name {n}\n" for n in MANY), limits.CLASSES),
    "list.csv": (lambda: "".join(f"{n}.png,{n}\n" for n in MANY), limits.CLASSES),
}


def refused(limit):
    return pytest.raises(CrowError, match=f"over the limit of {limit}")


def claiming(file, dtype, shape, name="features"):
    """Write an ``.npz`` file that has an array's header, and none of its values."""
    header = io.BytesIO()
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    npy.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(f"{name}.npy", header.getvalue())
    return file


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs/sorting/limits.md").read_text()
    stated = [v for v in vars(limits).values() if isinstance(v, limits.Limit)]
    assert [limit for limit in stated if f"| {limit} |" not in page] == []


@pytest.mark.parametrize(
    ("name", "read", "limit"),
    [
        ("a.csv", read_source, limits.TEXT_BYTES),
        ("a.txt", read_source, limits.TEXT_BYTES),
        ("tasks.json", read_source, limits.TEXT_BYTES),
        ("a.jsonl", read_source, limits.TEXT_BYTES),
        ("a.txt", lambda file: list_domain(file.parent, "a", None), limits.TEXT_BYTES),
        ("a.txt", read_names, limits.NAMES_BYTES),
        ("a.yaml", read_config_file, limits.CONFIG_BYTES),
    ],
)
def test_huge_files(tmp_path, name, read, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(10**9)
    with refused(limit):
        read(tmp_path / name)


@pytest.mark.parametrize("name", TEXTS)
def test_lists_of_absurd_shapes(tmp_path, name):
    text, limit = TEXTS[name]
    (tmp_path / name).write_text(text(), newline="")
    with refused(limit):
        read_source(tmp_path / name)


def test_lines_at_the_limit_are_read(tmp_path):
    text = ("a" * 100_000 + "\r\n") * 3 + "b" * 100_000
    (tmp_path / "a.txt").write_text(text, newline="")
    assert read_text(tmp_path / "a.txt") == text


def test_a_vocabulary_may_be_longer_than_a_list_of_classes(tmp_path):
    (file := tmp_path / "a.txt").write_text("".join(f"n{n}\n" for n in MANY))
    assert len(read_names(file)) == 10_001
    file.write_text("".join(f"n{n}\n" for n in range(200_001)))
    with refused(limits.VOCABULARY):
        read_names(file)


def test_deep_folders(tmp_path):
    (deepest := tmp_path / ("d/" * 100)).mkdir(parents=True)
    (deepest / "a.png").touch()
    assert find_images(tmp_path).paths == ["d/" * 100 + "a.png"]
    (deepest / "d").mkdir()
    with refused(limits.FOLDER_DEPTH):
        find_images(tmp_path)


def test_class_folders(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CLASSES", limits.Limit(2, "classes"))
    for name in "abc":
        (tmp_path / "lab" / name).mkdir(parents=True)
        (tmp_path / "lab" / name / "1.png").touch()
    with refused("2 classes"):
        read_source(tmp_path / "lab")
    with refused("2 classes"):
        list_domain(tmp_path, "lab", None)


@pytest.mark.parametrize(
    "level", ["[*@, *@, *@, *@]", "{a: *@, b: *@, c: *@}", "{<<: [*@, *@, *@]}"]
)
def test_nested_aliases(tmp_path, level):
    lines = (f"k{n + 1}: &k{n + 1} {level.replace('@', f'k{n}')}\n" for n in range(30))
    (file := tmp_path / "a.yaml").write_text("k0: &k0 {a: 1}\n" + "".join(lines))
    assert f"over the limit of {limits.CONFIG_BYTES}" in fail(
        "run", "--configfile", file
    )


@pytest.mark.parametrize(
    ("dtype", "shape", "limit"),
    [
        ("<f4", (250_000_000, 768), limits.ROWS),
        ("<f4", (10, 50_000), limits.FEATURE_WIDTH),
        ("<f4", (10**4, 10**4, 10**4), limits.ARRAY_BYTES),
        ("|i1", (100_000, 768), limits.UNPACKING),
        ("<U100000000", (2,), limits.NAME_LENGTH),
        ("<U4000", (10**6,), limits.UNPACKING),
        ("<U0", (10**12,), limits.ROWS),
    ],
)
def test_what_an_npz_file_claims(tmp_path, dtype, shape, limit):
    with refused(limit):
        read_unlabelled_npz(claiming(tmp_path / "a.npz", dtype, shape))
    with refused(limit):
        list_npz(claiming(tmp_path / "a.npz", dtype, shape, "labels"))


def test_compression_is_refused_only_if_large_and_extreme(tmp_path):
    file, one = tmp_path / "a.npz", np.int8(1)
    np.savez_compressed(file, features=np.broadcast_to(one, (1000, 768)))
    assert read_unlabelled_npz(file)[1].shape == (1000, 768)
    np.savez_compressed(file, features=np.broadcast_to(one, (40_000, 768)))
    with refused(limits.UNPACKING):
        read_unlabelled_npz(file)


def test_only_numpys_own_compression_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("features.npy", bytes(100))
    with pytest.raises(CrowError, match="NumPy did not compress it"):
        read_unlabelled_npz(tmp_path / "a.npz")


@pytest.mark.parametrize("estimator", [crowlib.CROW, crowlib.CROWPlus])
def test_estimators(estimator):
    rows = np.ones((10_001, 2))
    with refused(limits.CLASSES):
        estimator().fit(rows, MANY, rows)
    with refused(limits.CLASSES):
        estimator(10_001).fit(rows[:2], [0, 1], rows)
    for wide in np.ones((2, 50_000)), [[1] * 50_000] * 2, csr_array((2, 10**12)):
        with refused(limits.FEATURE_WIDTH):
            estimator().fit(wide, [0, 1], wide)
    check_size((1_000_000, 768), "a million images")
