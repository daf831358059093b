"""``crow run encode`` leaves ``crow discover`` and ``crow add`` nothing to encode."""

import re
import shutil
import subprocess

import pytest
from encoded_folders import draw_folders, follow_without_encoding
from image_samples import write_frames
from pictures import draw_target
from warm import warm_python

from crowlib import CrowError
from crowlib.cli.run import snakemake_command
from crowlib.encoding import EncodingPlan


def encode(home, settings):
    """Return the run's output, and how many images its jobs encoded."""
    shutil.rmtree(home / "logs", ignore_errors=True)
    command = snakemake_command(["encode", "--cores", "1", "--config", *settings])
    done = subprocess.run(
        [warm_python(), *command[1:]], capture_output=True, text=True, cwd=home
    )
    assert done.returncode == 0, done.stderr
    logs = "".join(log.read_text() for log in home.glob("logs/encode/*.log"))
    return done.stderr, [*map(int, re.findall(r"encoded (\d+) of", logs))]


def test_a_project_is_made_and_grows_from_the_cache(tmp_path, monkeypatch):
    output, counts = encode(tmp_path, draw_folders(tmp_path))
    assert sorted(counts) == [13, 15]
    assert re.search(r"Skipped 1 file: .*broken\.jpg", output)
    assert "emoji" not in output
    assert len(follow_without_encoding(output, tmp_path, monkeypatch)) == 16

    write_frames(
        tmp_path / "july", 9000, range(8, 11)
    )  # They take the project's scale.
    output, counts = encode(
        tmp_path, ["target=july", "out=found", "cache=shared cache"]
    )
    assert counts == [3]
    assert len(follow_without_encoding(output, tmp_path, monkeypatch)) == 19


@pytest.mark.slow
def test_another_run_encodes_what_the_cache_lacks(tmp_path):
    settings = draw_folders(tmp_path)
    encode(tmp_path, settings)
    output, counts = encode(tmp_path, settings)
    assert counts == [] and "crow discover" in output
    draw_target(tmp_path / "my photos", {"blue": 2}, start=200)
    assert sum(encode(tmp_path, settings)[1]) == 2
    shutil.rmtree(tmp_path / "shared cache/features")
    assert sum(encode(tmp_path, settings)[1]) == 30


def test_the_default_backbone_is_that_of_discover(tmp_path):
    plan = EncodingPlan({"target": tmp_path, "out": tmp_path / "found"})
    assert plan.backbone.name == "siglip-base"


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"target": 202406}, "write the path with ./"),
        ({"target": "features.npz"}, "holds features already"),
        ({"target": "photos", "weights": "."}, "needs --backbone"),
        ({"target": "photos", "seeds": [0]}, "unknown key 'seeds'"),
    ],
)
def test_bad_settings_are_refused(settings, fault):
    with pytest.raises(CrowError, match=fault):
        EncodingPlan({"out": "found", **settings})
