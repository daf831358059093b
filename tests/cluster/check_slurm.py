"""The Slurm profile on a real cluster. `make test-slurm` starts one and runs this."""

import re
import subprocess
import sys

from encoded_folders import draw_folders, follow_without_encoding
from workflow import REPOSITORY, Workflow, image_config, toy_config

PROFILE = [
    *("results/tables.csv", "--profile", str(REPOSITORY / "profiles/slurm")),
    # This cluster has no accounting database, and its jobs take seconds.
    *("--slurm-status-command", "squeue", "--seconds-between-status-checks", "2"),
    *("--slurm-init-seconds-before-status-checks", "2"),
]


def submissions():
    listed = subprocess.check_output(
        ["scontrol", "show", "job", "--oneliner"], text=True
    )
    return {line.split()[0]: line for line in listed.splitlines() if "JobId" in line}


def test_the_cluster_gives_the_local_table(tmp_path):
    config = image_config(tmp_path / "images")
    config["datasets"][0]["splits"] = ["2/1", "1/2"]
    local, cluster = (
        Workflow(tmp_path / "local", config),
        Workflow(tmp_path / "a b", config, cold=True),
    )
    local.run()
    cluster.run(*PROFILE)
    assert cluster.table("pairs") == local.table("pairs")
    assert cluster.table() == local.table()
    jobs, n_logs = (
        submissions().values(),
        len(list(cluster.folder.glob("logs/**/*.log"))),
    )
    assert 0 < len(jobs) < n_logs
    assert all("JobState=COMPLETED" in job and "gpu" not in tres(job) for job in jobs)
    assert "Nothing to be done" in cluster.run(*PROFILE)


def test_only_gpu_jobs_ask_for_a_gpu_and_a_retry_asks_for_more(tmp_path):
    """The GPUs are dummies, so clustering fails, and must say why."""
    earlier = submissions()
    workflow = Workflow(tmp_path, toy_config(tmp_path), cold=True)
    output = workflow.fail(
        *(*PROFILE, "--retries", "1", "--default-resources", "slurm_partition=cpus"),
        device="cuda",
        clustering={"backend": "cuml"},
        slurm={"gpu_partition": "gpus", "max_minutes": 12},
    )
    assert "no CUDA GPU is visible" in output
    jobs = [job for key, job in submissions().items() if key not in earlier]
    on_gpu = [job for job in jobs if "gpu" in tres(job)]
    assert len(on_gpu) == 2 < len(jobs)
    assert all("cluster" in re.search(r"Comment=(\S+)", job)[1] for job in on_gpu)
    assert all("NumTasks=1 " in job and "gpu:1" in tres(job) for job in on_gpu)
    for job in jobs:
        assert f"Partition={'gpus' if job in on_gpu else 'cpus'} " in job
        assert re.search(r"TimeLimit=(\S+)", job)[1] <= "00:12:00"
    first, second = (int(re.search(r"MinMemoryNode=(\d+)M", j)[1]) for j in on_gpu)
    assert second == 2 * first


def test_a_project_is_made_from_what_the_cluster_encoded(tmp_path, monkeypatch):
    earlier, settings = submissions(), draw_folders(tmp_path)
    command = [sys.executable, "-m", "crowlib", "run", "encode", *PROFILE[1:]]
    output = subprocess.run(
        [*command, "--cores", "2", "--config", *settings],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=tmp_path,
    ).stdout
    assert "The cache holds 28 images" in output
    jobs = [job for key, job in submissions().items() if key not in earlier]
    assert len(jobs) == 3  # The listing, and two shards.
    assert len(follow_without_encoding(output, tmp_path, monkeypatch)) == 16


def tres(job):
    return " ".join(re.findall(r"Tres\w+=\S+", job))
