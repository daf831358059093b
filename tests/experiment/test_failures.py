"""Kills, full disks and damaged files, on the real workflow."""

import contextlib
import fcntl
import os
import re
import shutil
import signal
import subprocess
import time

import h5py
import pytest
from workflow import Workflow, blobs, image_config, toy_config, write_npz

from crowlib.artifacts.features import read_features
from crowlib.core.errors import CrowError

SOURCE = "results/features/precomputed/toy/lab.h5"
STAGES = [
    *("manifest", "extract_shard", "extract", "cluster", "seen_prototypes", "match"),
    *("finetune", "predict", "run_method", "evaluate", "tables"),
]


def in_own_mounts(script):
    """A command prefix that first runs a script in a private mount namespace."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    try:
        subprocess.run([*unshare, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs Linux mount namespaces")
    return [*unshare, "sh", "-ec", script, "sh"]


def kill_in_a_new_stage(workflow, killed):
    """Run until a job of a stage that has not been killed yet is at work; kill all."""
    for stage in set(STAGES) - killed:
        for log in workflow.folder.glob(f"logs/{stage}/**/*.log"):
            log.unlink()
    with subprocess.Popen(
        workflow.command(cores=("--cores", "1")),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as run:
        while run.poll() is None:
            logs = (workflow.folder / "logs").rglob("*.log")
            started = {log.relative_to(workflow.folder).parts[1] for log in logs}
            if fresh := {name.removesuffix(".log") for name in started} - killed:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(run.pid, signal.SIGKILL)
                run.stdout.read()  # It ends once every job has died.
                return fresh
            time.sleep(0.01)
    pytest.fail(f"the run ended with status {run.returncode} after kills in {killed}")


@pytest.mark.parametrize("cold", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_kill_in_every_stage_changes_nothing(tmp_path, cold):
    config = image_config(tmp_path / "images") | {"finetune": {"steps": 100}}
    calm, disturbed = (
        Workflow(tmp_path / name, config, cold=cold) for name in ("calm", "hit")
    )
    calm.run()
    killed = set()
    while killed != set(STAGES):
        killed |= kill_in_a_new_stage(disturbed, killed)
        shutil.rmtree(disturbed.folder / ".snakemake/locks")  # As --unlock does.
    disturbed.run()
    assert disturbed.table("pairs") == calm.table("pairs")
    assert disturbed.table() == calm.table()
    assert not list(disturbed.results.rglob("*.tmp"))


def test_encoding_needs_no_shared_memory(tmp_path):
    """A small /dev/shm is the default in containers, and crashes a loader that uses it."""
    prefix = in_own_mounts('mount -t tmpfs -o size=64k none /dev/shm; exec "$@"')
    features = "results/features/dinov2-small/noise/a.h5"
    workflow = Workflow(tmp_path, image_config(tmp_path / "images"), cold=True)
    workflow.run(features, prefix=prefix)
    assert len(read_features(tmp_path / features)) == 9


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    workflow = Workflow(folder, toy_config(folder, noise=0.3) | {"seeds": [0]})
    workflow.run()
    return workflow


def test_a_full_disk_is_named_and_earlier_results_stay_whole(finished, tmp_path):
    before = (finished.results / "tables.csv").read_bytes()
    for number, name in enumerate(["lab", "the field"]):
        write_npz(tmp_path, name, *blobs(number, per_class=2000))
    toy = finished.config["datasets"][0]
    large = toy | {"name": "large", "features": str(tmp_path)}
    full = "results/features/precomputed/large"
    script = f"""mkdir -p {full}; mount -t tmpfs -o size=256k none {full}
        mkdir {full}/keep  # Or Snakemake would try to remove the empty mount point.
        "$@" || {{ echo "left: [$(find {full} -type f)]"; exit 1; }}"""
    workflow = Workflow(finished.folder, finished.config, cold=True)
    output = workflow.fail(prefix=in_own_mounts(script), datasets=[toy, large])
    assert re.search(rf"error: No space left on device: {full}/.*\.h5\n", output)
    assert "left: []" in output
    assert (finished.results / "tables.csv").read_bytes() == before
    assert finished.pending() == set()


def test_token_caches_that_cannot_fit_stop_the_run_before_any_job(tmp_path):
    config = image_config(tmp_path / "images") | {"finetune": {"train": "blocks"}}
    workflow = Workflow(tmp_path / "run", config, cold=True)
    script = 'mkdir results; mount -t tmpfs -o size=16k none results; exec "$@"'
    assert "error: caching tokens needs" in workflow.fail(prefix=in_own_mounts(script))
    assert not (workflow.folder / "logs").exists()


def test_results_that_cannot_be_written_stop_the_run_before_any_job(tmp_path):
    workflow = Workflow(tmp_path / "run", toy_config(tmp_path), cold=True)
    script = 'mkdir results; mount -t tmpfs -o ro none results; exec "$@"'
    output = workflow.fail(prefix=in_own_mounts(script))
    assert f"cannot write to {workflow.results}: Read-only file system" in output
    assert not (workflow.folder / "logs").exists()


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, "crow did not write"),
        ({"kind": "clusters", "format_version": 1}, "holds clusters, not features"),
        ({"kind": "features", "format_version": 1}, "is incomplete"),
        ({"kind": "features", "format_version": 99}, "version 99, from a newer crow"),
    ],
)
def test_foreign_and_newer_files(tmp_path, attributes, message):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file.attrs.update(attributes)
    with pytest.raises(CrowError, match=f"other.h5.*{message}"):
        read_features(tmp_path / "other.h5")


def test_many_jobs_read_one_feature_file_where_no_lock_can_be_had(finished):
    finished.run()
    toy = finished.config["datasets"][0] | {"splits": ["5/1", "3/3", "2/4"]}
    with (finished.folder / SOURCE).open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(BlockingIOError):
            h5py.File(finished.folder / SOURCE)
        finished.run(datasets=[toy])
    assert len(finished.table()) == 3
