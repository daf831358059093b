"""Random blocks of each kind of stored file are overwritten, with fixed seeds."""

import errno
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import h5py
import numpy as np
import pytest
from damage import damaged_copies
from pictures import draw_target, fail, succeed
from workflow import REPOSITORY

from crowlib.artifacts import trial
from crowlib.artifacts.explain import explain
from crowlib.artifacts.features import read_features
from crowlib.artifacts.files import creating, made_by
from crowlib.artifacts.model import read_model
from crowlib.artifacts.store import append, look_up
from crowlib.core.atomic import replacing
from crowlib.core.errors import CrowError
from crowlib.data.files import find_images
from crowlib.data.precomputed import read_unlabelled_npz
from crowlib.project.report.thumbnails import thumbnails

RELEASED = REPOSITORY / "tests/released"
V1 = RELEASED / "v1"
SAMPLES = sorted(V1.rglob("*.h5"))


def be_impatient():
    """Reading one of these small files takes a few milliseconds."""
    trial.BASE_SECONDS = 0.15


@pytest.fixture(scope="module")
def apart():
    """Call a function in a small process.

    crow forks to read a file whose seal is missing or broken, and a process that holds
    torch is slow to fork.
    """
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, be_impatient) as pool:
        yield lambda *call: pool.submit(*call).result()


def damaging(path, count):
    for copy in damaged_copies(path.read_bytes(), count):
        path.write_bytes(copy)
        yield


def sealed_copy(sample, path):
    with (
        h5py.File(sample) as old,
        creating(path, old.attrs["kind"], made_by(old)) as new,
    ):
        for name in old:
            old.copy(name, new)
        new.attrs.update(old.attrs)
    return path


def refusals(path):
    return [fail("inspect", path) for _ in damaging(path, 12)]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_any_damage_to_a_sealed_file_is_named_with_what_to_do(apart, tmp_path, sample):
    path = sealed_copy(sample, tmp_path / sample.name)
    assert "verified: every byte" in succeed("inspect", path)
    for text in apart(refusals, path):
        assert f"{path} is damaged" in text and "delete it and repeat" in text


def count_named_refusals(path):
    n_refused = 0
    assert "verified only in part" in succeed("inspect", path)
    for _ in damaging(path, 12):
        try:
            explain(path)
        except CrowError as error:
            n_refused += str(path) in str(error)
    return n_refused


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_file_of_version_0_1_never_hangs_or_crashes(apart, tmp_path, sample):
    path = shutil.copyfile(sample, tmp_path / sample.name)
    # Such a file has no seal, so how much damage shows depends on HDF5's version.
    assert apart(count_named_refusals, path) >= 4


def read_prototypes(path):
    return read_model(path).classifier.prototypes


def count_refusals(path, read):
    """Whatever is not refused must have the right numbers."""
    expected, n_refused = read(path), 0
    for _ in damaging(path, 50):
        try:
            np.testing.assert_array_equal(read(path), expected)
        except CrowError:
            n_refused += 1
    return n_refused


@pytest.mark.parametrize(
    ("name", "read"),
    [("features.h5", read_features), ("discovery.h5", read_prototypes)],
)
def test_an_old_file_gives_its_numbers_or_is_refused(apart, tmp_path, name, read):
    path = shutil.copyfile(V1 / name, tmp_path / name)
    assert apart(count_refusals, path, read) >= 25


def test_a_store_gives_the_right_rows_or_none(tmp_path):
    with h5py.File(V1 / "store/segment.h5") as file:
        keys, values = file["keys"][()], file["values"][()]
    append(tmp_path, [(keys, values)], {})
    (path,), n_dropped = tmp_path.iterdir(), 0
    for _ in damaging(path, 50):
        lookup = look_up(tmp_path, keys)
        n_dropped += not lookup.found.all()
        if len(rows := np.flatnonzero(lookup.found)):
            np.testing.assert_array_equal(lookup.read(rows), values[rows])
    assert n_dropped >= 50


def test_a_damaged_thumbnail_is_made_again(tmp_path):
    files = find_images(draw_target(tmp_path / "images", {"red": 1}))
    expected = thumbnails(files, tmp_path / "cache")
    (path,) = (tmp_path / "cache").glob("*/*")
    whole = path.read_bytes()
    for _ in damaging(path, 20):
        assert thumbnails(files, tmp_path / "cache") == expected
        assert path.read_bytes() == whole


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_feature_archive_gives_its_rows_or_is_refused(tmp_path, save):
    path, n_refused = tmp_path / "a.npz", 0
    rows = np.random.default_rng(0).normal(size=(60, 16))
    save(path, features=rows, paths=[f"{row}.jpg" for row in range(60)])
    names, expected = read_unlabelled_npz(path)
    for _ in damaging(path, 300):
        try:
            found = read_unlabelled_npz(path)
        except CrowError:
            n_refused += 1
        else:
            assert found[0] == names and (found[1] == expected).all()
    assert n_refused >= 250


def test_the_released_sealed_segment_still_opens():
    with h5py.File(V1 / "store/segment.h5") as file:
        keys, values = file["keys"][()], file["values"][()]
    path = RELEASED / "sealed/segment.h5"
    assert "verified: every byte" in succeed("inspect", path)
    lookup = look_up(path.parent, keys)
    np.testing.assert_array_equal(lookup.read(np.arange(len(keys))), values)


def test_an_error_in_writing_names_the_users_file(tmp_path):
    (tmp_path / "a.csv").mkdir()
    with (
        pytest.raises(IsADirectoryError) as caught,
        replacing(tmp_path / "a.csv") as new,
    ):
        new.write_text("text")
    assert (caught.value.filename, caught.value.filename2) == (
        f"{tmp_path}/a.csv",
        None,
    )
    with pytest.raises(OSError, match=r"b\.csv'$"), replacing(tmp_path / "b.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
    with replacing(tmp_path / ("é" * 125)) as new:
        new.write_text("A name may be as long as the disk allows.")
    assert len([*tmp_path.iterdir()]) == 2
