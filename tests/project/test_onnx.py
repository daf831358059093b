"""A model exported as ONNX labels images as ``crow predict`` does, without crow."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from onnx import TensorProto, helper
from pictures import draw_source, draw_target, fail, succeed
from PIL import Image
from projects import KINDS, labels_of, save_features

from crowlib import Project
from crowlib.features.backbones.registry import backbone_spec
from crowlib.features.pixels import read_pixels
from crowlib.project.results import onnx_graph

ALONE = """
import json, sys
for name in "crowlib", "torch", "onnx", "scipy":
    sys.modules[name] = None
import numpy, onnxruntime
from PIL import Image
model = onnxruntime.InferenceSession(sys.argv[1])
classes = json.loads(model.get_modelmeta().custom_metadata_map["classes"])
for file in sys.argv[2:]:
    (shares,) = model.run(["probabilities"], {"image": numpy.array(Image.open(file))})
    print(classes[shares[0].argmax()])
"""


def predicted(folder, images, *options):
    succeed("predict", folder, images, "--out", folder.parent / "said.csv", *options)
    return pd.read_csv(folder.parent / "said.csv", keep_default_na=False)


@pytest.mark.parametrize("taught", [False, True])
def test_a_model_of_features_agrees_with_predict(project, tmp_path, taught):
    if taught:
        project.rename(*labels_of(project, "dog"), 'räv, "x"')
        project.label({"ant-0.png": "fox", "cat-1.png": None})
    done = project.export(tmp_path / "model.onnx", format="onnx")
    model = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    classes = json.loads(model.get_modelmeta().custom_metadata_map["classes"])
    assert (classes, done.input) == (done.classes, "features")
    later = save_features(tmp_path / "later/t.npz", KINDS, 20, start=50, noise=0.25)
    for file in later, tmp_path / "photos/target.npz":
        features = 3 * np.load(file)["features"].astype(np.float32)
        (shares,) = model.run(["probabilities"], {"features": features})
        said = predicted(project.folder, file)
        assert [classes[n] for n in shares.argmax(axis=1)] == said.label.tolist()
        np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert np.median(abs(shares.max(axis=1) - said.confidence)) < 1e-3


def test_what_is_refused(project, tmp_path):
    export, file = ("export", project.folder), tmp_path / "model.onnx"
    assert "add --format onnx" in fail(*export, file)
    assert "ends in .onnx" in fail(*export, tmp_path / "model", "--format=onnx")
    assert "do not apply" in fail(*export, file, "--format=onnx", "--confirmed")
    succeed(*export, file, "--format=onnx")
    (tmp_path / "names.csv").write_text("old,new\nant,insect\nbee,insect\n")
    assert "5 classes" in succeed(
        *export, file, "--format=onnx", "--names", tmp_path / "names.csv"
    )
    file.write_text("mine")
    assert "in the way" in fail(*export, file, "--format=onnx")
    assert file.read_text() == "mine"


@pytest.mark.parametrize("backbone", ["siglip-base", "dinov2-small", "resnet50"])
@pytest.mark.parametrize("size", [(400, 301), (97, 150), (900, 100), (60, 700)])
def test_the_preprocessing_is_crows(tmp_path, backbone, size):
    steps, graph = backbone_spec(backbone).preprocess, onnx_graph.Graph()
    onnx_graph.add_preprocessing(graph, "image", "pixels", steps)
    ends = (
        [helper.make_tensor_value_info("image", TensorProto.UINT8, ["h", "w", 3])],
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, None)],
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "test", *ends, graph.constants),
        ir_version=onnx_graph.IR_VERSION,
        opset_imports=[helper.make_opsetid("", onnx_graph.OPSET)],
    )
    blobs = np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8)
    image = Image.new("RGB", size, "white")
    inner = size[0] * 3 // 5, size[1] * 4 // 5
    image.paste(Image.fromarray(blobs).resize(inner), (size[0] // 10, size[1] // 10))
    image.save(file := tmp_path / "image.png")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    found = session.run(None, {"image": np.array(image)})[0][0].transpose(1, 2, 0)
    levels = 255 * (found * steps.std + steps.mean)
    assert abs(levels - read_pixels(file, steps)).mean() < 0.5


def test_a_model_of_images_runs_without_crow(tmp_path):
    source = draw_source(tmp_path / "known", {"red": "red", "green": "green"}, 3)
    target = draw_target(tmp_path / "new", {"red": 4, "green": 4, "blue": 4})
    later = draw_target(
        tmp_path / "later", {"red": 2, "green": 2, "blue": 2}, start=300
    )
    found, cache = tmp_path / "found", ("--cache", tmp_path / "cache")
    succeed(
        "discover", source, target, "--out", found, "--backbone=dinov2-small", *cache
    )
    Project(found).label({f"blue-{n}.png": "blue" for n in (100, 101)})
    succeed("export", found, model := tmp_path / "model.onnx", "--format", "onnx")
    said = predicted(found, later, *cache)
    command = [sys.executable, "-c", ALONE, model, *(later / p for p in said.path)]
    assert subprocess.check_output(command, text=True).split() == said.label.tolist()
    assert said.label.nunique() == 3
    assert (
        b"site-packages" not in (data := model.read_bytes()) and b"crowlib" not in data
    )
    Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)).save(
        later / "16.png"
    )
    succeed("add", found, later, *cache)
    assert "deep images" in fail("export", found, model, "--format", "onnx")
