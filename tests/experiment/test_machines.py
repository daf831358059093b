"""What a run asks of a cluster or of this machine, and what it says before it starts."""

import re

import pytest
import yaml
from workflow import REPOSITORY, Workflow, image_config, toy_config

from crowlib.core.devices import count_gpus
from crowlib.core.gpus import torch_cuda
from crowlib.experiment import invocation
from crowlib.experiment.budget import allot_token_budget
from crowlib.experiment.forecast import forecast
from crowlib.experiment.plan import Plan

TOKEN_GB = 17 * 32 * 2 / 1e9
FAKE_DRIVER = """
NVMLError = RuntimeError
nvmlInit = lambda: None
nvmlSystemGetCudaDriverVersion = lambda: 99000
nvmlDeviceGetCount = lambda: 2
nvmlDeviceGetHandleByIndex = nvmlDeviceGetUUID = str
nvmlDeviceGetCudaComputeCapability = lambda _: (8, 0)
"""


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Only the source's tokens fit the budget."""
    return image_config(tmp_path_factory.mktemp("machines")) | {
        "device": "cuda",
        "finetune": {"train": "blocks"},
        "extract": {"shard_size": 10, "token_budget_gb": 9.5 * TOKEN_GB},
        "methods": ["crow", "crow-plus", "gcd"],
        "variants": [{"name": "counted", "class_count": "paper", "methods": ["crow"]}],
    }


def test_each_job_goes_to_its_partition_within_the_time_limit(config, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/config.yaml").write_text(
        "default-resources: {slurm_partition: cpus}"
    )
    slurm = {"gpu_partition": "gpus", "max_minutes": 7}
    jobs = Workflow(tmp_path, config).jobs(
        "results/tables.csv", "--profile=site", slurm=slurm
    )
    for rule in "run_method", "cache_tokens":
        assert {job.gpu for job in jobs if job.rule == rule} == {True, False}
    for job in jobs:
        assert job.resources["slurm_partition"] == ("gpus" if job.gpu else "cpus")
        if job.rule == "cache_tokens":
            assert job.gpu == job.settings["cache"]
    without = Workflow(tmp_path, config).jobs(slurm=slurm)
    assert {j.resources.get("slurm_partition", "") for j in without} == {"gpus", ""}
    assert max(int(j.resources["runtime"]) for j in jobs if j.rule == "manifest") == 7


def test_the_estimate_counts_the_jobs_and_names_what_the_budget_leaves_out(
    config, tmp_path
):
    output = Workflow(tmp_path, config).run("results/tables.csv", "--dry-run")
    total = re.search(r"(?m)^total +(\d+)", output)[1]
    assert re.search(rf"estimate: .* about {total} jobs, .* GPU hours .* GB", output)
    assert re.search("leaves out 5 of 6 token caches.* noise/b, noise/a/weak", output)
    for rule in "extract", "cache_tokens", "cluster", "finetune", "run_method":
        assert f"benchmark: logs/{rule}/" in output


def test_the_papers_budget_is_no_secret(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = Plan(yaml.safe_load((REPOSITORY / "configs/paper.yaml").read_text()))
    assert "leaves out 19 of 36" in [*forecast(plan, allot_token_budget(plan))][1]


@pytest.mark.skipif(count_gpus(), reason="needs a machine without a GPU")
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"device": "cuda"}, "device 'cuda' was asked for"),
        (
            {"variants": [{"name": "a", "clustering": {"backend": "cuml"}}]},
            "'cuml' needs",
        ),
    ],
)
def test_missing_hardware_stops_a_local_run_before_any_job(tmp_path, changes, message):
    assert message in Workflow(tmp_path, toy_config(tmp_path)).fail(**changes)
    assert not (tmp_path / "logs").exists()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("all -c4", (True, False, 2)),
        ("--executor slurm -j 3", (False, False, 0)),
        (f"--profile {REPOSITORY}/profiles/slurm", (False, False, 0)),
        (f"--profile={REPOSITORY}/profiles/local-gpu --sdm conda", (True, True, 2)),
        (
            "--software-deployment-method apptainer conda --resources gpu=1",
            (True, True, 0),
        ),
    ],
)
def test_the_command_line_says_where_jobs_run(monkeypatch, arguments, expected):
    run = invocation.read_invocation(arguments.split())
    monkeypatch.setattr(invocation, "this_run", lambda: run)
    monkeypatch.setattr("crowlib.core.devices.count_gpus", lambda: 2)
    assert (run.is_local, run.uses_conda, invocation.gpus_to_share()) == expected


@pytest.mark.skipif(not torch_cuda(), reason="needs a torch that is built for CUDA")
def test_a_local_run_is_given_its_gpus_as_a_resource(tmp_path):
    (tmp_path / "pynvml.py").write_text(FAKE_DRIVER)
    workflow = Workflow(tmp_path, toy_config(tmp_path), cold=True)
    output = workflow.run("results/manifests/toy/lab.h5")
    assert re.search(r"Provided resources: gpu=\D*2\b", output)
