"""The wheel, installed in a new environment outside the checkout.

The environment borrows this one's libraries, so that nothing is downloaded.
"""

import json
import os
import subprocess
import sys
import sysconfig
import venv

import pytest
from pictures import draw_source, draw_target
from workflow import REPOSITORY, toy_config

from crowlib.data.csvfiles import read_own_csv


def run(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def crow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = sys.executable, "-m", "build", "--no-isolation"
    run(*build, "--outdir", folder, REPOSITORY, cwd=folder)  # Through the sdist.
    home = folder / "a new env"
    venv.create(home, symlinks=True)
    python, (wheel,) = home / "bin/python", folder.glob("*.whl")
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-deps", "--no-index", wheel, cwd=folder)
    # A folder named in a .pth file has its own .pth files ignored, and with them the
    # editable install.
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    where = run(python, "-c", "import crowlib; print(crowlib.__file__)", cwd=folder)
    assert where.startswith(str(home))
    return home / "bin/crow"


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
