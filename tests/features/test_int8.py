"""Encoding in 8-bit integers, and keeping it apart from other precisions."""

import sys

import numpy as np
import pytest
import torch
from pictures import draw, draw_source, draw_target, fail, succeed
from tiny_models import write_pictures, write_tiny_clip, write_tiny_dinov2

import crowlib
from crowlib.artifacts.model import read_model
from crowlib.data.files import find_images
from crowlib.features import encoder, int8
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.extraction import encode_files
from crowlib.features.settings import Extract


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return write_tiny_dinov2(tmp_path_factory.mktemp("weights"))


def encode(images, spec, store, precision="int8", **settings):
    chosen = Extract(precision=precision, **settings)
    return encode_files(find_images(images), spec, store, settings=chosen)


def cosines(images, spec, store):
    exact, rounded = (encode(images, spec, store, p) for p in ("float32", "int8"))
    assert rounded.n_encoded == exact.n_encoded
    assert not np.allclose(exact.features, rounded.features, atol=1e-4)
    return (exact.features * rounded.features).sum(axis=1)


def test_the_largest_products_do_not_overflow():
    layer = int8.Int8Linear(torch.tensor([[2.0] * 64, [-1.0] * 64]), torch.ones(2))
    product = layer(torch.full((1, 3, 64), 0.5))
    np.testing.assert_allclose(product[0], [[65, -31]] * 3, rtol=1e-6)


def test_a_huge_token_leaves_the_others_exact():
    tokens = torch.tensor([[[1.0, 0.5], [5000.0, 0.0]]])
    product = int8.TokenScaledLinear(torch.eye(2), torch.ones(2))(tokens.clone())
    np.testing.assert_allclose(product, tokens + 1, rtol=0.01)


@pytest.mark.parametrize("family", ["clip", "swiglu"])
def test_each_kind_of_block_stays_near_float32(tmp_path, family):
    if family == "clip":
        spec = backbone_spec("clip-vit-b16", write_tiny_clip(tmp_path / "w"))
    else:
        spec = backbone_spec(
            "dinov2-giant", write_tiny_dinov2(tmp_path / "w", swiglu=True)
        )
    assert cosines(write_pictures(tmp_path / "i", 4), spec, tmp_path).min() > 0.998


def test_real_weights_stay_near_float32_on_plain_backgrounds_too(tmp_path):
    images = write_pictures(tmp_path / "images", 1)
    draw(images / "plain.png", "black", 0)
    assert cosines(images, backbone_spec("dinov2-small"), tmp_path).min() > 0.99


def test_a_feature_does_not_depend_on_its_batch(tmp_path, weights):
    spec, images = backbone_spec("dinov2-small", weights), tmp_path / "images"
    alone = encode(write_pictures(images, 1), spec, tmp_path / "a").features
    together = encode(write_pictures(images, 8), spec, tmp_path / "b", batch_size=8)
    np.testing.assert_array_equal(alone[0], together.features[0])


def test_a_network_that_rounding_spoils_is_refused(tmp_path, weights, monkeypatch):
    monkeypatch.setattr(int8, "MAX_WEIGHT", 0.4)  # Every weight rounds to zero.
    spec = backbone_spec("dinov2-small", weights)
    with pytest.raises(crowlib.CrowError, match="does not bear int8"):
        encoder.Encoder(encoder.Recipe(backbone=spec, precision="int8"), "cpu", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "resnet50"}, "not for resnet50"),
        ({"device": "cuda"}, "int8 runs on the CPU"),
        ({"precision": "int4"}, "unknown precision"),
    ],
)
def test_what_cannot_run_in_int8_is_refused(tmp_path, options, message):
    images = write_pictures(tmp_path / "images", 1)
    with pytest.raises(crowlib.CrowError, match=message):
        crowlib.embed_folder(images, cache=tmp_path, **{"precision": "int8"} | options)


def test_a_project_keeps_its_precision(tmp_path, weights, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "source", {"disc": "red", "square": "green"})
    for start, name in enumerate(["target", "later", "last"], 1):
        draw_target(tmp_path / name, {"red": 3, "green": 3}, start=100 * start)
    cache = "--cache", "cache"
    discover = "discover source target --out out --backbone dinov2-small".split()
    discover += "--weights", weights, *cache
    succeed(*discover, "--precision", "int8")
    succeed("add", "out", "later", *cache)
    succeed("predict", "out", "last", "--out", "last.csv", *cache)
    succeed(*discover)
    assert read_model(tmp_path / "out/model.h5").backbone.precision == "int8"
    assert len(list((tmp_path / "cache/features").iterdir())) == 1
    assert "cannot change" in fail(*discover, "--precision", "float32")


def test_telemetry_is_off_before_the_runtime_loads(tmp_path, monkeypatch):
    stand_in = "import os; raise ImportError(os.environ.get('ORT_DISABLE_TELEMETRY'))"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    with pytest.raises(ImportError, match=r"^1$"):
        int8.Int8Linear(torch.eye(2), torch.ones(2))
