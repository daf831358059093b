"""Thermal frames keep their level, through every command."""

import base64
import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from image_samples import write_frames
from pictures import draw_target, succeed
from PIL import Image
from tiny_models import write_tiny_dinov2
from workflow import Workflow

from crowlib import Project, embed_folder
from crowlib.artifacts.features import read_features
from crowlib.artifacts.model import read_model
from crowlib.features.embedder import Embedder
from crowlib.project.store.store import Store

SCALES = {"64x48x1 uint16": (7000, 12500)}


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_dinov2(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def discover(tmp_path, monkeypatch, weights):
    """The same five scenes, cold and hot, in SOURCE; five others in TARGET."""
    monkeypatch.chdir(tmp_path)
    for name, level in ("cold", 7000), ("hot", 12000):
        write_frames(tmp_path / "source" / name, level, range(5))
        write_frames(tmp_path / "target" / name, level, range(5, 10))
    command = "discover source target --out out --cache cache --classes 2"
    backbone = "--backbone", "dinov2-small", "--weights", weights
    return lambda *more: succeed(*command.split(), *backbone, *more)


def state(folder):
    store = Store(folder / "project.db")
    with store.transaction():
        return store.state


def labelled_by_folder(file):
    rows = [line.split(",") for line in file.read_text("utf-8-sig").splitlines()[1:]]
    return {(row[0].split("/")[0], row[1]) for row in rows}


def mean_level(data):
    return np.asarray(Image.open(io.BytesIO(data))).mean()


def test_hot_is_not_cold_in_labels_or_pictures(discover, tmp_path, caplog):
    out = tmp_path / "out"
    discover()
    assert "deep image" not in caplog.text
    assert read_model(out / "model.h5").backbone.scales == SCALES
    right = {("cold", "cold"), ("hot", "hot")}
    assert labelled_by_folder(out / "predictions.csv") == right
    now = state(out)
    assert now.images.original[5:].min() >= 5
    pictures = Project(out, cache="cache").snapshot().pictures
    assert mean_level(pictures.image(0, "small")) < 24
    assert mean_level(pictures.image(5, "small")) > 231
    shown = re.findall(r"webp;base64,([^\"]+)", (out / "report.html").read_text())
    levels = np.array([mean_level(base64.b64decode(data)) for data in shown])
    assert (levels < 24).any() and ((levels < 24) | (levels > 231)).all()


@pytest.mark.parametrize("size", [(48, 64), (64, 48), (32, 32)])
def test_later_frames_take_the_stored_scale(discover, tmp_path, size):
    """On a scale of their own, these would be grey, which is neither class."""
    discover()
    write_frames(tmp_path / "later/hot", 12000, range(10, 13), size)
    for saved in "out", "out/model.h5":
        succeed("predict", saved, "later", "--out", "later.csv", "--cache", "cache")
        assert labelled_by_folder(tmp_path / "later.csv") == {("hot", "hot")}
    succeed("add", "out", "later", "--cache", "cache")
    now = state(tmp_path / "out")
    assert set(now.backbone.scales.values()) == {(7000, 12500)}
    assert (now.features[10:] @ now.features[5]).min() > 0.99


def test_a_new_kind_gets_its_scale_from_its_first_batch(discover, tmp_path, caplog):
    discover()
    write_frames(tmp_path / "one/a", 200, [0], dtype="f4")
    write_frames(tmp_path / "one/b", 2200, [0], dtype="f4")
    succeed("add", "out", "one", "--cache", "cache")
    assert "2 deep images of a size or sample type that no earlier scale" in caplog.text
    caplog.clear()
    both = SCALES | {"64x48x1 float32": (200, 2700)}
    assert state(tmp_path / "out").backbone.scales == both
    write_frames(tmp_path / "two", 2200, [1], dtype="f4")
    succeed("add", "out", "two", "--cache", "cache")
    assert "deep image" not in caplog.text
    discover()
    assert read_model(tmp_path / "out/model.h5").backbone.scales == both
    for _ in range(3):
        Project(tmp_path / "out").undo()
    assert state(tmp_path / "out").backbone.scales == SCALES


def test_a_second_discovery_keeps_the_scale_and_names_what_is_beyond(
    discover, tmp_path, caplog
):
    discover()
    write_frames(tmp_path / "target/hotter", 14000, [0])
    discover()
    assert re.search(r"1 deep image mostly beyond the scale.*hotter/0.png", caplog.text)
    caplog.clear()
    assert state(tmp_path / "out").backbone.scales == SCALES
    discover("--out", "fresh")
    assert "deep image" not in caplog.text
    assert state(tmp_path / "fresh").backbone.scales == {
        "64x48x1 uint16": (7000, 14500)
    }


def test_a_new_scale_encodes_only_the_deep_images_again(
    discover, tmp_path, monkeypatch
):
    draw_target(tmp_path / "target", {"red": 3})
    assert "23/23" in discover()
    with monkeypatch.context() as patch:
        patch.setattr(
            "crowlib.data.images.measure", None
        )  # A rerun opens no file to measure it.
        assert "Encoding" not in discover("--out", "same")
    write_frames(tmp_path / "target/hotter", 14000, [0])
    assert "21/21" in discover("--out", "wider")


def test_a_project_from_before_shared_scales_keeps_its_rule(
    discover, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        prepared = Embedder.prepared
        patch.setattr(
            Embedder,
            "prepared",
            lambda self, *lists: prepared(replace(self, scales=None), *lists),
        )
        discover()
    shutil.rmtree(tmp_path / "cache")
    discover()
    write_frames(tmp_path / "later", 9000, [5])
    succeed("add", "out", "later", "--cache", "cache")
    now = state(tmp_path / "out")
    assert (
        now.backbone.scales
        is read_model(tmp_path / "out/model.h5").backbone.scales
        is None
    )
    np.testing.assert_allclose(now.features[[5, 10]], now.features[[0, 0]], atol=1e-5)


def test_embed_folder_shares_a_scale_or_says_that_it_cannot(
    discover, tmp_path, weights
):
    options = {"backbone": "dinov2-small", "weights": weights, "cache": "cache"}
    discover()
    hot = embed_folder("target/hot", scale_from=["source", "target"], **options)
    expected = state(tmp_path / "out").features[5:]
    np.testing.assert_allclose(hot.features, expected, atol=1e-5)
    with pytest.warns(UserWarning, match="scale_from"):
        whole = embed_folder("target", **options)
    np.testing.assert_allclose(whole.features[5:], expected, atol=1e-5)


def test_the_workflows_domains_share_a_scale(tmp_path, weights):
    """The target has no hot frames, and is large enough for two shards."""
    root = tmp_path / "images"
    for name, level in ("cold", 7000), ("hot", 12000):
        write_frames(root / "a" / name, level, range(5))
    write_frames(root / "b/cold", 7000, range(6))
    write_frames(root / "b/warm", 9000, range(6))
    dataset = {"name": "heat", "root": str(root), "domains": ["a", "b"]}
    config = {
        "datasets": [dataset | {"pairs": [["a", "b"]], "splits": ["2/1"]}],
        "backbone": "dinov2-small",
        "weights": str(weights),
        "extract": {"shard_size": 10},
        "methods": ["crow"],
        "seeds": [0],
        "device": "cpu",
    }
    workflow = Workflow(tmp_path / "run", config)
    workflow.run()
    a, b = map(read_features, sorted(workflow.results.glob("features/*/heat/*.h5")))
    np.testing.assert_allclose(a[:5], b[:5], atol=1e-5)
    assert a[0] @ a[5] < 0.9
    (model,) = workflow.results.glob("models/**/*.h5")
    assert read_model(model).backbone.scales == SCALES
    write_frames(root / "a/hot", 14000, [5])
    assert "manifests/heat/b.h5" in workflow.run("results/tables.csv", "--dry-run")
