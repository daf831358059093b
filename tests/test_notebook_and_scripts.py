"""The notebook and the scripts in examples/ run, with real models."""

import os
import re
import subprocess
import sys

import nbformat
import pytest
from huggingface_hub.constants import HF_HOME
from nbclient import NotebookClient
from PIL import Image
from workflow import REPOSITORY

from crowlib.data.csvfiles import read_own_csv

EXAMPLES = REPOSITORY / "examples"
OFFICE = REPOSITORY.parent / "shared/data/office31"


def test_the_notebook(tmp_path):
    notebook = nbformat.read(EXAMPLES / "emoji.ipynb", as_version=4)

    caches = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HF_HOME": HF_HOME}
    NotebookClient(notebook).execute(cwd=tmp_path, env=os.environ | caches)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    before, after = map(float, re.findall(r"Right .*: ([\d.]+)%", printed))
    assert after > max(before, 85)
    assert len([*tmp_path.glob("crow-demo/sorted/*/*.png")]) == 500


@pytest.mark.slow
@pytest.mark.skipif(not OFFICE.is_dir(), reason="needs Office-31")
def test_cropping_first(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    desk = Image.new("RGB", (1000, 500))
    for left, name in (0, "mug"), (500, "mouse"):
        with Image.open(OFFICE / f"dslr/images/{name}/frame_0001.jpg") as picture:
            desk.paste(picture.resize((500, 500)), (left, 0))
    desk.save(photos / "desk.JPG")
    script = sys.executable, EXAMPLES / "crop_first.py"
    subprocess.run([*script, photos, tmp_path / "crops"], check=True)
    rows = read_own_csv(tmp_path / "crops/crops.csv")
    assert {row["photo"] for row in rows} == {"desk.JPG"}
    widths = [Image.open(tmp_path / "crops" / row["path"]).width for row in rows]
    assert sum(width < 500 for width in widths) >= 2
