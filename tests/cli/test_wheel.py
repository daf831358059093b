"""The wheel, installed in a new environment outside the checkout.

The environment borrows this one's libraries, so that nothing is downloaded.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from packaging.requirements import Requirement
from pictures import draw, draw_source, draw_target
from projects import KINDS, save_features
from workflow import REPOSITORY, toy_config

import crowlib
from crowlib.data.csvfiles import read_own_csv


def run(*command, cwd, status=0):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = sys.executable, "-m", "build", "--no-isolation"
    run(*build, "--outdir", folder, REPOSITORY, cwd=folder)  # Through the sdist.
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(wheel, name):
    """Return the new environment's command and its folder of packages."""
    venv.create(home := wheel.with_name(name), symlinks=True)
    python = home / "bin/python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-deps", "--no-index", wheel, cwd=home)
    where = run(python, "-c", "import crowlib; print(crowlib.__file__)", cwd=home)
    assert where.startswith(str(home))
    (packages,) = home.glob("lib/*/site-packages")
    return home / "bin/crow", packages


@pytest.fixture(scope="module")
def crow(wheel):
    command, packages = install(wheel, "a new env")
    # A folder named in a .pth file has its own .pth files ignored, and with them the
    # editable install.
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return command


def needed_by(package, extras=()):
    """Yield the installed packages that one requires, however indirectly."""
    for requirement in map(Requirement, package.requires or []):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": e}) for e in ["", *extras]):
            yield (found := distribution(requirement.name))
            yield from needed_by(found, requirement.extras)


@pytest.fixture(scope="module")
def base(wheel):
    """The command in an environment that has no extra, and the bytes that it takes."""
    command, packages = install(wheel, "base")
    (ours,) = distributions(name="crowlib", path=[str(packages)])
    needed = {package.name: package for package in needed_by(ours)}.values()
    files = [file for package in needed for file in package.files]
    for name in {file.parts[0] for file in files} - {"..", "__pycache__"}:
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    places = (file.locate() for file in [*files, *ours.files])
    return command, sum(place.stat().st_size for place in places if place.exists())


def test_the_wheel_has_its_licences_and_types(wheel):
    names = {
        name.partition("dist-info/")[2] or name for name in ZipFile(wheel).namelist()
    }
    licences = {"licenses/LICENSE", "licenses/crowlib/features/nouns/LICENSE"}
    assert {"crowlib/py.typed", *licences} <= names


@pytest.mark.slow
def test_a_type_checker_sees_the_public_names(crow, tmp_path):
    lines = [f"reveal_type(crowlib.{name})" for name in crowlib.__all__]
    (tmp_path / "mine.py").write_text("\n".join(["import crowlib", *lines]))
    where = "--python-executable", crow.with_name("python")
    shown = run(sys.executable, "-m", "mypy", *where, "mine.py", cwd=tmp_path)
    assert shown.count("Revealed type is") == len(lines)
    assert 'Revealed type is "Any"' not in shown


def test_the_base_install_is_light(base):
    assert base[1] < 0.8e9


ON_FEATURES = """
import importlib.util, numpy, pandas, crowlib
from crowlib.review.app import create_app

assert not any(map(importlib.util.find_spec, ["torch", "snakemake", "matplotlib"]))
assert all(getattr(crowlib, name) for name in crowlib.__all__)
known, photos = numpy.load("known/source.npz"), numpy.load("photos/target.npz")
for estimator in crowlib.CROW(6), crowlib.CROWPlus(6):
    estimator.fit(known["features"], known["labels"], photos["features"])
    assert estimator.predict_labels(photos["features"])[0] == "ant"
project = crowlib.Project("found", cache="cache")
project.label({project.ask(1)[0]: "dog"})
with project.background():
    browser = create_app(project, "secret").test_client()
    for address in "/?token=secret", "/secret/api/overview":
        assert browser.get(address).status_code == 200
project.export("model.onnx", format="onnx")
"""


def test_the_base_install_works_on_features(base, tmp_path):
    source = save_features(tmp_path / "known/source.npz", KINDS[:3], 5, start=900)
    target = save_features(tmp_path / "photos/target.npz", KINDS[:6], 12)
    for name in np.load(target)["paths"].tolist():
        draw(target.with_name(name), "red", len(name))
    command, _ = base
    run(
        command,
        "discover",
        source,
        target,
        "--out=found",
        "--cache=cache",
        cwd=tmp_path,
    )
    run(command.with_name("python"), "-c", ON_FEATURES, cwd=tmp_path)
    run(command, "export", "found", "sorted", "--split=80/20", cwd=tmp_path)
    assert len([*tmp_path.glob("sorted/*/ant/*.png")]) == 12


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        ("discover source source/disc --out found --cache cache", "images"),
        ("discover names.txt source --out found --cache cache", "images"),
        ("demo", "images"),
        ("run", "workflow"),
    ],
)
def test_the_base_install_names_the_extra_that_it_lacks(base, tmp_path, words, extra):
    draw_source(tmp_path / "source", {"disc": "red", "square": "green", "kite": "blue"})
    (tmp_path / "names.txt").write_text("disc\nsquare")
    said = run(base[0], *words.split(), cwd=tmp_path, status=1)
    assert said.strip().endswith(f'pip install "crowlib[{extra}]"')
    assert "Traceback" not in said


def test_discover(crow, tmp_path):
    draw_source(tmp_path / "source", {"disc": "red", "square": "green"}, per_class=2)
    draw_target(tmp_path / "target", {"red": 3, "green": 3})
    options = "--out", "out", "--classes", "2", "--cache", "cache"
    options += "--backbone", "dinov2-small"
    run(crow, "discover", "source", "target", *options, cwd=tmp_path)
    rows = read_own_csv(tmp_path / "out/predictions.csv")
    assert [row["label"] for row in rows] == ["square"] * 3 + ["disc"] * 3
    assert "No new class among 6 images" in (tmp_path / "out/report.html").read_text()


def test_run(crow, tmp_path):
    (tmp_path / "my.json").write_text(json.dumps(toy_config(tmp_path) | {"seeds": [0]}))
    configs = "configs/office31.yaml", "my.json"
    run(crow, "run", "results/tables.csv", "--configfile", *configs, cwd=tmp_path)
    (row,) = read_own_csv(tmp_path / "results/tables.csv")
    assert (row["dataset"], float(row["h_score"])) == ("toy", 100)
