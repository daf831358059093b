"""What a newcomer sees: a quiet ``make``, and how long the wait will be."""

import subprocess
import sys

import requests
from pictures import draw_source, draw_target, fail, succeed
from tiny_models import write_tiny_dinov2
from workflow import REPOSITORY

import crowlib
from crowlib.data.csvfiles import read_own_csv


def quietly(folder, script):
    command = (
        "bash",
        REPOSITORY / "scripts/quietly.sh",
        "logs/a.log",
        "sh",
        "-c",
        script,
    )
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_quiet_run_shows_its_steps_warnings_and_output(tmp_path):
    noise = "rule extract:\n    log: logs/extract/a/b/dslr.log\ncrow: warning: odd\n"
    done = quietly(tmp_path, f"printf '{noise}' >&2; echo table")
    assert (done.returncode, done.stdout) == (0, "table\n")
    assert done.stderr == "Encoding dslr...\ncrow: warning: odd\n"
    assert (tmp_path / "logs/a.log").read_text() == noise


def test_a_failure_shows_the_log(tmp_path):
    done = quietly(tmp_path, "echo the cause >&2; exit 3")
    assert done.returncode == 3
    assert done.stderr == "the cause\nThat failed. The whole log is in logs/a.log\n"


def test_the_demo_discovers_the_emoji_and_serves_them(tmp_path):
    weights = write_tiny_dinov2(tmp_path / "w")
    command = (
        sys.executable,
        "-m",
        "crowlib",
        "demo",
        "--no-browser",
        "--cache",
        "cache",
    )
    with subprocess.Popen(
        [*command, "--weights", weights],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
    ) as demo:
        try:
            address = demo.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            with requests.Session() as session:
                session.trust_env = False
                assert session.get(address, timeout=60).status_code == 200
        finally:
            demo.terminate()
    assert demo.returncode == 0
    project = crowlib.Project(tmp_path / "crow-demo/found")
    assert len(project.table()) == 500
    assert (~project.classes().novel).sum() == 8


def test_the_demo_can_stop_after_drawing(tmp_path):
    succeed("demo", "--draw-only", "--out", tmp_path)
    truth = {row["path"]: row["label"] for row in read_own_csv(tmp_path / "truth.csv")}
    assert {tmp_path / path for path in truth} == set(tmp_path.glob("unsorted/*"))
    assert truth["unsorted/1f34e.png"] == "fruit"
    assert not (tmp_path / "found").exists()


def test_the_demo_leaves_other_folders_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in fail("demo", "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_one_bar_counts_all_the_images_that_are_not_cached(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw_source(tmp_path / "source", {"disc": "red", "square": "green"})
    draw_target(tmp_path / "target", {"red": 3, "green": 3})
    command = "discover source target --out out --cache cache --backbone dinov2-small"
    arguments = *command.split(), "--weights", write_tiny_dinov2(tmp_path / "w")
    assert "16/16" in succeed(*arguments)
    assert "Encoding" not in succeed(*arguments)
    draw_target(tmp_path / "target", {"red": 4}, start=200)
    assert " 4/4 " in succeed(*arguments)
