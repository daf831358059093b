"""``crow predict`` with model files that are laid out as the workflow's."""

import numpy as np
import pytest
from pictures import fail, succeed
from workflow import REPOSITORY

from crowlib.artifacts.model import write_models
from crowlib.artifacts.stages import read_stage
from crowlib.classifier import Classifier
from crowlib.data.csvfiles import read_own_csv
from crowlib.methods.model import build_model
from crowlib.methods.novelty import fit_novelty

AXES = np.eye(4, dtype=np.float32)


def model_of(prototypes):
    codes = np.arange(3).repeat(5)
    return build_model(
        Classifier(prototypes, np.arange(3), 2, 20.0),
        fit_novelty(AXES[codes[:10]], codes[:10], AXES[codes], codes, 0),
        ["ant", "bee", "novel_1"],
        source=AXES[codes[:10]],
        labels=codes[:10],
        target=AXES[codes],
        predicted=codes,
        backbone=None,
    )


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Seed 5 swaps the two known classes, and seed 7 has no classifier."""
    monkeypatch.chdir(tmp_path)
    models = {2: model_of(AXES[:3]), 5: model_of(AXES[[1, 0, 2]]), 7: None}
    arrays = {seed: {"rejected": np.ones(3), "target": np.ones(2)} for seed in models}
    write_models(tmp_path / "model.h5", ["ant", "bee"], models, arrays, {})
    np.savez("new.npz", features=3 * AXES[:3])
    np.savez("wide.npz", features=np.eye(5))


def command(model="model.h5", images="new.npz"):
    return "predict", model, images, "--out", "a.csv", "--cache", "cache"


@pytest.mark.parametrize(
    ("options", "labels"),
    [([], ["ant", "bee", "novel_1"]), (["--seed", 5], ["bee", "ant", "novel_1"])],
)
def test_each_seeds_model_labels_features(tmp_path, options, labels):
    succeed(*command(), *options)
    rows = read_own_csv(tmp_path / "a.csv")
    assert {row["path"]: row["label"] for row in rows} == dict(
        zip("012", labels, strict=True)
    )


def test_a_methods_arrays_are_kept_whatever_their_names(tmp_path):
    saved = read_stage(tmp_path / "model.h5", "model").seeds[2]
    assert (len(saved["rejected"]), len(saved["details"]["target"])) == (3, 2)


def test_what_cannot_be_labelled_says_why():
    released = REPOSITORY / "tests/released/v1"
    assert "it holds the seeds 2, 5, 7" in fail(*command(), "--seed", 0)
    assert "leaves no classifier" in fail(*command(), "--seed", 7)
    assert "give an .npz file" in fail(*command(images="."))
    assert "takes 4 features per image, but got 5" in fail(*command(images="wide.npz"))
    assert "holds clusters, not a model" in fail(*command(released / "clusters.h5"))
    assert "run the workflow again" in fail(*command(released / "model.h5"))
    assert "gone.h5 does not exist" in fail(*command("gone.h5"))
