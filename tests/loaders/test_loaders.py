"""Each tool's own loader gets every image, with its label, on every side."""

import os
import pickle
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from awkward_project import CLASSES, make_project, recognise
from projects import labels

PYTHON = Path(__file__).parents[2] / ".loaders/bin/python"
SWITCHES = {
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "FIFTYONE_DO_NOT_TRACK": "true",
    "FIFTYONE_DISABLE_SERVICES": "1",
}
DATES = {name: f"2024-05-0{day}" for day, name in enumerate(CLASSES, 1)}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not PYTHON.exists(), reason="make test-slow installs the loaders"
    ),
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    project, seen = make_project(tmp_path_factory.mktemp("awkward"))
    project.label({"plain.jpg": "rare"})
    return project, seen


@pytest.mark.parametrize(
    ("name", "link", "renames"),
    [
        ("huggingface", False, {}),
        ("huggingface", True, DATES),
        ("ultralytics", False, {}),
        ("ultralytics", True, {}),
        ("fiftyone", False, {}),
        ("label-studio", False, {}),
    ],
)
def test_a_loader(awkward, tmp_path, name, link, renames):
    (project, seen), out, result = awkward, tmp_path / "out", tmp_path / "result"
    names = tmp_path / "names.csv"
    names.write_text("old,new\n" + "".join(f"{a},{b}\n" for a, b in renames.items()))
    options = {"names": names} if renames else {}
    done = project.export(out, name, split="60/20/20", link=link, **options)
    homes = dict.fromkeys(["HOME", "HF_HOME", "YOLO_CONFIG_DIR"], str(tmp_path))
    subprocess.run(
        [PYTHON, Path(__file__).with_name("load.py"), name, out, result],
        env=os.environ | SWITCHES | homes,
        cwd=tmp_path,
        check=True,
    )
    rows, shown = pickle.loads(result.read_bytes()), done.folders | renames
    assert Counter(side for side, _, _ in rows) == done.sides
    assert {recognise(picture, seen): label for _, label, picture in rows} == {
        path: shown.get(label, label) for path, label in labels(project).items()
    }
