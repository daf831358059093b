"""A step in a large project redoes only what it touches, and leaves nothing stale."""

import numpy as np
import pandas as pd
import pytest
from pictures import fail
from projects import CENTRES, labels, labels_of, save_features

import crowlib
from crowlib.core import limits
from crowlib.core.errors import CrowError
from crowlib.methods.learning import learner, patches
from crowlib.project.store.row_cache import RowCache


@pytest.fixture
def prepared(monkeypatch):
    """Make each class a patch, and list the size of each patch that is prepared."""
    sizes, of = [], learner.Kernel.of
    monkeypatch.setattr(patches, "WHOLE_ROWS", 20)
    monkeypatch.setattr(patches, "PATCH_ROWS", 14)
    monkeypatch.setattr(learner, "PATCHES_KEPT", 1)
    monkeypatch.setattr(learner.Kernel, "of", lambda r: sizes.append(len(r)) or of(r))
    return sizes


def test_an_answer_redoes_only_its_own_patch(project, prepared):
    before = project.table().set_index("path").confidence
    project.label({"ant-0.png": "ant", "dog-0.png": "dog"})
    learned = project.table().set_index("path").confidence
    prepared.clear()
    project.label({"eel-0.png": "eel"})
    assert prepared == [12] and labels_of(project, "eel") == {"eel"}
    dogs = project.table().set_index("path").confidence.filter(like="dog")
    assert dogs.equals(learned[dogs.index]) and (dogs != before[dogs.index]).sum() > 1
    project.put_back(["dog-0.png"])
    assert (
        project.table()
        .set_index("path")
        .confidence[dogs.index]
        .equals(before[dogs.index])
    )
    assert "dog" not in labels_of(project, "dog")


@pytest.mark.parametrize("size", [4, 12], ids=["extended", "cut again"])
def test_answers_reach_a_later_batch(project, prepared, tmp_path, size):
    project.label({"dog-0.png": "dog"})
    project.add(save_features(tmp_path / "more/a.npz", ["eel", "gnu"], size, start=50))
    project.label({"eel-0.png": "eel", "gnu-50.png": "gnu"})
    assert [labels_of(project, kind) for kind in ("eel", "gnu")] == [{"eel"}, {"gnu"}]
    project.undo()
    project.undo()
    assert set(project.ask(100)) == set(labels(project)) - {"dog-0.png"}


def test_the_file_is_patched_into_what_would_be_written_afresh(project, tmp_path):
    def batch(name, **columns):
        rows = [CENTRES[0] + 0.2 * CENTRES[9 + len(name)]] * 2
        paths = [f"{name}/é,1.png", f'{name}/"\n.png']
        project.add(pd.DataFrame({"path": paths, "features": rows, **columns}))

    file = project.folder / "predictions.csv"
    for step in [
        lambda: project.label({"ant-0.png": "=a,b", "fox-11.png": None}),
        lambda: project.rename("bee", "wasp"),
        lambda: project.merge([labels(project)["dog-0.png"], "cat"]),
        lambda: batch("a"),
        project.undo,
        lambda: batch("bb", site=["north", "south"]),
        lambda: batch("ccc"),
        lambda: batch("bb", site=["east", "west"]),
        *[project.undo] * 4,
        project.redo,
    ]:
        step()
        patched = file.read_bytes()
        file.unlink()
        assert crowlib.Project(project.folder) and file.read_bytes() == patched


def test_held_rows_are_neither_read_again_nor_altered():
    cache, read = RowCache(), []

    def get(text):
        def fill(start, into):
            read.append(text[start:])
            into[:, 0] = [*map(int, text[start:])]

        return cache.get(np.array([*text], object), 1, fill)

    texts = ["1234", "12345", "1234", "12346", "12746", "12746"]
    found = [*map(get, texts)]
    assert [rows[:, 0].tolist() for rows in found] == [[*map(int, t)] for t in texts]
    assert read == ["1234", "5", "6", "746"] and np.shares_memory(*found[:2])


def test_too_large_a_project_is_refused(project, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROJECT", limits.Limit(76, "images"))
    home = project.folder.parent
    project.add(save_features(tmp_path / "more/a.npz", ["ant"], 4, start=50))
    assert project.add(home / "photos/target.npz").paths == []
    with pytest.raises(CrowError, match="of 77 images is over the limit of 76 images"):
        project.add(save_features(tmp_path / "more/b.npz", ["ant"], 1, start=60))
    target = save_features(tmp_path / "more/c.npz", ["ant"], 73, start=70)
    with pytest.raises(CrowError, match="of 77 images is over the limit"):
        crowlib.discover(home / "known/source.npz", target, project.folder)
    assert len(project.table()) == 76


def test_a_large_folder_is_refused_before_any_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROJECT", limits.Limit(2, "images"))
    for name in "abc":
        (tmp_path / f"{name}.png").touch()
    assert "limit of 2 images" in fail(
        "discover", tmp_path, "--out", tmp_path / "found"
    )
    assert not (tmp_path / "found").exists()
