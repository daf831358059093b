"""What ``crow discover`` makes of wrong examples, and of being told that nothing is new."""

import numpy as np
import pytest
from pictures import fail, succeed
from projects import KINDS, labels, mislabel, save_features, truth

from crowlib import CROWPlus, Project


@pytest.fixture
def files(tmp_path):
    source = save_features(tmp_path / "known/s.npz", KINDS[:3], 8, start=900)
    target = save_features(tmp_path / "photos/t.npz", KINDS[:4], 12)
    return source, target, "--out", tmp_path / "found", "--cache", tmp_path


def test_a_wrong_example_is_listed_and_does_no_harm(files):
    assert "wrong label" not in succeed("discover", *files)
    mislabel(files[0], "ant-900.png", "bee")
    said = succeed("discover", *files)
    assert "1 example may have the wrong label, so crow did not learn from it" in said
    assert 'ant-900.png: labelled "bee", but looks like "ant"' in said
    report = (files[3] / "report.html").read_text()
    assert (
        "Labelled <strong>bee</strong>, but looks like <strong>ant</strong>" in report
    )
    for path, label in labels(Project(files[3])).items():
        assert label == truth(path).replace("dog", "novel_1")
    assert "did not learn" not in succeed("discover", *files, "--method", "crow")


def test_known_only_gives_every_image_a_known_class(files):
    assert "Sorted 48 images into your classes" in succeed(
        "discover", *files, "--known-only"
    )
    for path, label in labels(Project(files[3])).items():
        assert label in KINDS[:3] if truth(path) == "dog" else label == truth(path)


def test_known_only_refuses_what_looks_for_new_classes(files):
    assert "needs a SOURCE" in fail("discover", *files[1:], "--known-only")
    for option in (["--classes", 3], ["--method", "crow"]):
        assert "cannot go with" in fail("discover", *files, "--known-only", *option)
    assert not files[3].exists()


def test_the_command_gives_the_estimators_labels_and_confidence(files):
    succeed("discover", *files)
    with np.load(files[0]) as source, np.load(files[1]) as target:
        rows, paths = target["features"], target["paths"]
        model = CROWPlus().fit(source["features"], source["labels"], rows)
    table = Project(files[3]).table().set_index("path").loc[paths]
    assert table.label.tolist() == model.predict_labels(rows).tolist()
    # Only the few outliers' confidence is lowered.
    lowered = model.predict_proba(rows).max(axis=1) - table.confidence
    assert lowered.min() > -1e-3 and np.mean(lowered > 1e-3) < 0.1
