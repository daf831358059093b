"""The workflow from image files, with the real DINOv2 weights."""

import json
import shutil

import h5py
import pytest
from pictures import succeed
from PIL import Image, ImageDraw
from workflow import Workflow

from crowlib.data.csvfiles import read_own_csv

SHAPES = ["circle", "cross", "grid", "triangle"]


def draw(shape, number, paper, ink):
    image = Image.new("RGB", (128, 128), paper)
    pen, a, b = ImageDraw.Draw(image), 14 + 3 * number, 114 - 2 * number
    if shape == "circle":
        pen.ellipse((a, a, b, b), outline=ink, width=5)
    elif shape == "cross":
        pen.line((a, a, b, b), ink, 7)
        pen.line((a, b, b, a), ink, 7)
    elif shape == "grid":
        for at in range(number, 128, 16):
            pen.line((at, 0, at, 128), ink, 2)
            pen.line((0, at, 128, at), ink, 2)
    else:
        pen.polygon((a, b, b, b, 64, a), fill=ink)
    return image


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The source is class folders and the target a list, with one broken file."""
    root = tmp_path_factory.mktemp("images") / "my images"
    lines = ["chalk board/grid/broken.png 1"]
    for domain, colours in (
        ("ink", ("white", "navy")),
        ("chalk board", ("black", "white")),
    ):
        for index, shape in enumerate(SHAPES):
            (root / domain / shape).mkdir(parents=True)
            for number in range(5):
                path = f"{domain}/{shape}/no {number}.png"
                draw(shape, number, *colours).save(root / path)
                if domain != "ink":  # The indices are not in the names' order.
                    lines.append(f"{path} {3 - index}")
    (root / "chalk board/grid/broken.png").write_bytes(b"")
    (root / "chalk board.txt").write_text("\n".join(lines))
    domains = ["ink", "chalk board"]
    dataset = {"name": "shapes", "root": str(root), "domains": domains}
    dataset |= {"pairs": [domains], "splits": ["2/2"]}
    config = {"datasets": [dataset], "seeds": [0], "device": "cpu"}
    workflow = Workflow(root.parent / "my run", config | {"backbone": "dinov2-small"})
    workflow.root, workflow.output = root, workflow.run()
    return workflow


def features(workflow, domain):
    return h5py.File(workflow.results / f"features/dinov2-small/shapes/{domain}.h5")


def test_both_default_methods_find_the_shapes(finished):
    scores = {row["method"]: float(row["h_score"]) for row in finished.table()}
    assert set(scores) == {"crow", "crow-plus"}
    assert min(scores.values()) >= 90


def test_a_broken_image_is_recorded_and_passed_over(finished):
    assert "grid/broken.png: empty file" in finished.output
    with features(finished, "chalk board") as file:
        assert file["features"].shape == (20, 384)
        assert file["paths"].asstr()[0] == "circle/no 0.png"
        assert file["skipped/paths"].asstr()[:].tolist() == ["grid/broken.png"]


def test_crow_predict_takes_the_workflows_model(finished, tmp_path):
    (model,) = finished.results.glob("models/crow-plus/**/*.h5")
    draw("cross", 6, "black", "white").save(image := tmp_path / "new.png")
    succeed("predict", model, image, "--out", tmp_path / "a.csv", "--cache", tmp_path)
    assert read_own_csv(tmp_path / "a.csv")[0]["label"] == "cross"


def test_only_a_changed_domain_is_encoded_again_and_only_its_new_images(finished):
    assert "Nothing to be done" in finished.run()
    assert "extract" not in finished.pending(matching={"threshold": 0.5})
    assert "extract" in finished.pending(extract={"precision": "float32"})
    untouched = finished.results / "features/dinov2-small/shapes/chalk board.h5"
    written = untouched.stat().st_mtime_ns
    folder = finished.root / "ink/circle"
    (folder / "no 0.png").unlink()
    draw("circle", 7, "white", "red").save(folder / "no 1.png")
    (folder / "more").mkdir()
    shutil.copy(folder / "no 1.png", folder / "more/new.png")
    finished.run("features")
    with features(finished, "ink") as file:
        assert file["paths"].asstr()[:2].tolist() == [
            "circle/more/new.png",
            "circle/no 1.png",
        ]
        assert file["features"][0] @ file["features"][1] > 0.999
        assert json.loads(file.attrs["made_by"])["n_encoded"] == 2
    assert untouched.stat().st_mtime_ns == written
