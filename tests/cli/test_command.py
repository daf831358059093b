"""The command's start-up, ``crow inspect`` and ``crow run``."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from pictures import fail, succeed
from workflow import REPOSITORY

from crowlib.artifacts.features import write_features
from crowlib.artifacts.stages import Stage, write_stage
from crowlib.cli.run import snakemake_command
from crowlib.core.errors import CrowError


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "crowlib", "discover", "-h"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "SOURCE" in done.stdout
    assert "crowlib.cli.discover" in imported
    assert not imported & {"numpy", "pydantic", "PIL", "torch", "snakemake"}


def test_no_arguments_show_the_usage():
    assert "usage: crow" in fail()


def test_inspect_lists_the_matches(tmp_path):
    counts = np.array([[4, 0, 1], [0, 0, 1], [1, 6, 1], [0, 0, 1]])
    seed = {"cooccurrence": counts, "distribution": counts / 6, "matches": counts > 3}
    stage = Stage({"classes": ["007", "mug", "pen"]}, {2: seed})
    write_stage(tmp_path / "a.h5", "matching", stage, {"matching": {"threshold": 0.3}})
    text = succeed("inspect", tmp_path / "a.h5")
    for part in (
        "matching: which target clusters belong to which seen classes",
        "matching.threshold: 0.3",
        "cooccurrence 4 x 3 int64",
        "Classes (3) 007, mug, pen",
        "Matches in seed_2 007 -> cluster 0 (4 of 5 source images)",
        "mug -> cluster 2 (6 of 6 source images) pen -> no cluster",
        "which are novel: 1, 3",
    ):
        assert part in text


def test_inspect_shows_shapes_and_origin(tmp_path):
    rows, origin = np.ones((2, 5), np.float32), {"backbone": "dinov2-small"}
    write_features(tmp_path / "a.h5", [rows], ["a", "b"], np.arange(2), {}, origin)
    text = succeed("inspect", tmp_path / "a.h5")
    assert "features 2 x 5 float32" in text
    assert "backbone: dinov2-small" in text


def test_inspect_explains_what_is_not_ours(tmp_path):
    (tmp_path / "text.h5").write_text("hello")
    h5py.File(tmp_path / "foreign.h5", "w").close()
    assert "not an HDF5 file" in fail("inspect", tmp_path / "text.h5")
    assert "crow did not write" in fail("inspect", tmp_path / "foreign.h5")
    assert "does not exist" in fail("inspect", tmp_path / "gone.h5")
    assert "is a folder" in fail("inspect", tmp_path)


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
    (tmp_path / "quiet").mkdir()
    (tmp_path / "quiet/config.yaml").write_text("quiet: all\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "snakemake/our-cluster").mkdir(parents=True)
    (tmp_path / "snakemake/our-cluster/config.yaml").write_text("jobs: 9\n")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "adds_cores"),
    [
        ("", True),
        ("-n --config seeds=[0] --configfile x.yaml", True),
        ("--profile quiet", True),
        ("--cores 2", False),
        ("--cores=2", False),
        ("-c2", False),
        ("-npj 4", False),
        ("--profile profiles/slurm", False),
        ("--profile=our-cluster", False),
    ],
)
def test_run_uses_all_cores_unless_told(elsewhere, arguments, adds_cores):
    assert ("all" in snakemake_command(arguments.split())) == adds_cores


def test_run_finds_packaged_files_after_the_users_own(elsewhere):
    arguments = ["--configfile", "configs/office31.yaml", "--profile=profiles/slurm/"]
    assert snakemake_command(arguments)[-2:] == [
        str(REPOSITORY / "configs/office31.yaml"),
        f"--profile={REPOSITORY / 'profiles/slurm'}",
    ]
    (elsewhere / "configs").mkdir()
    (elsewhere / "configs/office31.yaml").touch()
    assert snakemake_command(arguments)[-2] == "configs/office31.yaml"
    with pytest.raises(CrowError, match=r"did you mean 'configs/paper\.yaml'"):
        snakemake_command(["--configfile", "configs/papr.yaml"])
